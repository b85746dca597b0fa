import type { BackendContext } from '../context.js';
import type { Server } from '../store/schema.js';
import { findServer, listServers } from '../store/servers.js';
import { ApiError } from './api-error.js';

const MAX_NAMES_SHOWN = 50;

/** Only for callers that may read, since the 404 lists the known servers. */
export async function requireServer({ store }: BackendContext, name: string): Promise<Server> {
  const server = await findServer(store, name);
  if (server) return server;
  const names = (await listServers(store)).map((known) => known.name);
  const shown = names.slice(0, MAX_NAMES_SHOWN).join(', ') + (names.length > MAX_NAMES_SHOWN ? ' and more' : '');
  throw new ApiError(404, `No server is named "${name.slice(0, 80)}". Known servers: ${shown || 'none yet'}.`);
}
