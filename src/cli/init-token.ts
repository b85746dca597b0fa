import type { TokenInfo } from '../backend/store/tokens.js';
import { ownCommand } from '../common/shell.js';
import type { Answers } from '../forwarder/init/answers.js';
import { askToken } from '../forwarder/init/questions.js';
import { openTokenFile } from '../forwarder/init/token-file.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { requestToken } from './token.js';

/** Where the config finds its token, and what the user should know about that. */
interface TokenPlan {
  tokenFile?: string;
  notes: string[];
}

/** Finds, registers or asks for the ingest token. `admin` is set if `init` can register the server with the backend. */
export async function planToken(
  answers: Answers,
  admin: ClientOptions | undefined,
  asking: boolean,
): Promise<TokenPlan> {
  const { server, backendUrl } = answers;
  if (process.env.MCP_TOKEN) return { notes: ['It reads the token from MCP_TOKEN, which is set.'] };
  const file = openTokenFile(server, backendUrl);
  const kept = { tokenFile: file.path, notes: [`The token is in ${file.path}`] };

  const isNew = admin && !(await isRegistered(admin, server));
  if (isNew) {
    const body = { serverName: server, token: file.saved };
    const { ingestToken } = await callBackend<{ ingestToken: string }>(admin, 'POST', '/api/servers', body);
    if (!file.saved) file.save(ingestToken);
    return {
      ...kept,
      notes: [`Registered ${server}. Its token is in ${file.path}`, await describeReadAccess(admin, server)],
    };
  }
  if (file.saved) return kept;
  const pasted = asking && (await askToken(server));
  if (pasted) {
    file.save(pasted);
    return kept;
  }
  const source = admin
    ? `${server} is registered already; \`server-doctor-forwarder server rotate ${server}\` makes a new one.`
    : `\`server-doctor-forwarder register ${server}\` prints one, on the backend's machine.`;
  return { notes: [`Set MCP_TOKEN to the ingest token. ${source}`] };
}

async function isRegistered(admin: ClientOptions, server: string): Promise<boolean> {
  const { servers } = await callBackend<{ servers: { serverName: string }[] }>(admin, 'GET', '/api/servers');
  return servers.some(({ serverName }) => serverName === server);
}

async function describeReadAccess(admin: ClientOptions, server: string): Promise<string> {
  // Reuse an earlier init's token, which reads every server. Replacing it would cut off its client, and one for each
  // init would pile up.
  const { tokens } = await callBackend<{ tokens: TokenInfo[] }>(admin, 'GET', '/api/tokens');
  const earlier = tokens.find(({ name, role }) => role === 'read' && /^init(?: |$)/.test(name));
  if (earlier) {
    return `The read-only token from an earlier init (id ${earlier.id}) shows this server too. For another, run: ${ownCommand()} token create`;
  }
  const { link, command } = await requestToken(admin, { role: 'read', name: 'init' }, server);
  return `Once it runs, see the diagnosis (this link holds a read-only token):
  ${link}
or connect an MCP client, such as Claude Code:
  ${command}`;
}
