import { UserError } from '../common/errors.js';
import { setupGuide } from '../guide/setup-guide.js';
import { SERVER_NAME_PATTERN, SERVER_NAME_RULE, TOKEN_PATTERN, TOKEN_RULE } from '../protocol/limits.js';
import type { BackendContext } from './context.js';
import { ApiError } from './http/api-error.js';
import { createServer, findServer, listServers, replaceServerToken } from './store/servers.js';

export interface Registration {
  serverName: string;
  ingestToken: string;
  guide: string;
}

/** Pass `token` to reuse an ingest token that a forwarder already has. */
export async function registerServer(
  context: BackendContext,
  serverName: string,
  { token, demo }: { token?: string; demo?: boolean } = {},
): Promise<Registration> {
  if (!SERVER_NAME_PATTERN.test(serverName)) throw new ApiError(400, `A server's name must be ${SERVER_NAME_RULE}.`);
  checkToken(token);
  // Names that differ only in case would be taken for one another by people, by models and by globs.
  const fold = (name: string): string => name.normalize('NFKC').toLowerCase();
  const taken = (await listServers(context.store)).find(({ name }) => fold(name) === fold(serverName))?.name;
  const ingestToken =
    !taken && (await createServer(context.store, { name: serverName, now: context.now(), demo, token }));
  if (ingestToken) return describeRegistration(context, serverName, ingestToken);
  throw new ApiError(
    409,
    taken && taken !== serverName
      ? `${taken} is already registered, and names must differ in more than letter case. Use that name, or choose another.`
      : `${serverName} is already registered. For a new token, use "server rotate ${serverName}" or the dashboard's settings.`,
  );
}

/** Gives a server that exists a new ingest token. */
export async function rotateServerToken(
  context: BackendContext,
  serverName: string,
  token?: string,
): Promise<Registration> {
  checkToken(token);
  return describeRegistration(context, serverName, await replaceServerToken(context.store, serverName, token));
}

function describeRegistration({ publicUrl }: BackendContext, serverName: string, ingestToken: string): Registration {
  return { serverName, ingestToken, guide: setupGuide({ serverName, backendUrl: publicUrl(), token: ingestToken }) };
}

/** Returns the ingest token of a demo server, which an earlier start may have left. */
export async function registerDemoServer(context: BackendContext, name: string): Promise<string> {
  const existing = await findServer(context.store, name);
  if (existing?.demo) return replaceServerToken(context.store, name);
  if (existing) throw new UserError(`--demo needs the name ${name}, which a real server has. Start without --demo.`, 2);
  return (await registerServer(context, name, { demo: true })).ingestToken;
}

/**
 * Registers the servers in SERVER_DOCTOR_SERVERS. For one that exists, the variable's token replaces the stored one.
 */
export async function registerConfiguredServers({ store, options, now }: BackendContext): Promise<void> {
  for (const { name, token } of options.servers) {
    if (!(await createServer(store, { name, token, now: now() }))) await replaceServerToken(store, name, token);
  }
}

function checkToken(token: string | undefined): void {
  if (token !== undefined && !TOKEN_PATTERN.test(token)) throw new ApiError(400, `A token must be ${TOKEN_RULE}.`);
}
