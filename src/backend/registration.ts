import { UserError } from '../common/errors.js';
import { setupGuide } from '../guide/setup-guide.js';
import { SERVER_NAME_PATTERN, SERVER_NAME_RULE, TOKEN_PATTERN, TOKEN_RULE } from '../protocol/limits.js';
import type { BackendContext } from './context.js';
import { ApiError } from './http/api-error.js';
import { createServer, findServer, replaceServerToken } from './store/servers.js';

export interface Registration {
  serverName: string;
  ingestToken: string;
  guide: string;
}

/** `token` keeps one that a forwarder already has. */
export async function registerServer(
  context: BackendContext,
  serverName: string,
  { token, demo }: { token?: string; demo?: boolean } = {},
): Promise<Registration> {
  if (!SERVER_NAME_PATTERN.test(serverName)) throw new ApiError(400, `A server's name must be ${SERVER_NAME_RULE}.`);
  checkToken(token);
  const ingestToken = await createServer(context.store, { name: serverName, now: context.now(), demo, token });
  if (!ingestToken) {
    throw new ApiError(
      409,
      `${serverName} is already registered. For a new token run: server-doctor-forwarder server rotate ${serverName}`,
    );
  }
  return {
    serverName,
    ingestToken,
    guide: setupGuide({ serverName, backendUrl: context.publicUrl(), token: ingestToken }),
  };
}

/** Returns the new ingest token of a server that exists. */
export function rotateServerToken({ store }: BackendContext, serverName: string, token?: string): Promise<string> {
  checkToken(token);
  return replaceServerToken(store, serverName, token);
}

/** Returns the ingest token of a demo server, which an earlier start may have left. */
export async function registerDemoServer(context: BackendContext, name: string): Promise<string> {
  const existing = await findServer(context.store, name);
  if (existing?.demo) return replaceServerToken(context.store, name);
  if (existing) throw new UserError(`--demo needs the name ${name}, which a real server has. Start without --demo.`, 2);
  return (await registerServer(context, name, { demo: true })).ingestToken;
}

/** The variable is the truth for the servers that it names: a changed token replaces the old one. */
export async function registerConfiguredServers({ store, options, now }: BackendContext): Promise<void> {
  for (const { name, token } of options.servers) {
    if (!(await createServer(store, { name, token, now: now() }))) await replaceServerToken(store, name, token);
  }
}

function checkToken(token: string | undefined): void {
  if (token !== undefined && !TOKEN_PATTERN.test(token)) throw new ApiError(400, `A token must be ${TOKEN_RULE}.`);
}
