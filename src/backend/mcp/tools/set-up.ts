import { z } from 'zod';
import { UserError } from '../../../common/errors.js';
import { setupGuide } from '../../../guide/setup-guide.js';
import { STACKS } from '../../../guide/stacks.js';
import { SERVER_NAME_RULE } from '../../../protocol/limits.js';
import { registerServer } from '../../registration.js';
import { paragraphs } from '../text/layout.js';
import { serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const registerServerTool: Tool = defineTool({
  name: 'register_server',
  title: 'Register a server',
  description:
    'Registers a new server, and gives its ingest token (only this once) with a set-up guide that has it filled in. ' +
    'Use it only when the user asks to start monitoring a server. Needs an admin token.',
  input: { serverName: serverName.describe(`A new name: ${SERVER_NAME_RULE}`) },
  writes: true,
  async answer(args, { context, caller }) {
    if (caller.role !== 'admin') {
      throw new UserError(
        'register_server needs an admin token, and this connection is read-only. ' +
          "The user can run `server-doctor-forwarder register NAME` on the backend's machine.",
      );
    }
    const { serverName: name, ingestToken, guide } = await registerServer(context, args.serverName);
    return paragraphs(`Registered ${name}. Its ingest token, shown only now: ${ingestToken}`, guide);
  },
});

export const getSetupGuide: Tool = defineTool({
  name: 'get_setup_guide',
  title: 'Get the set-up guide',
  description:
    "Gives the files that run a forwarder beside an app: forwarder.yml, .env, docker-compose.yml, the systemd unit and the app's " +
    'own settings. Use it when the user asks how to install or connect a server, or when one sends no data. It holds no token.',
  input: { stack: z.enum(STACKS).optional().describe('What the app is built with. Default: any') },
  answer: async ({ stack }, { context }) => setupGuide({ backendUrl: context.publicUrl(), stack }),
});
