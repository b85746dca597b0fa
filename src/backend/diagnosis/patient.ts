import type { BackendContext } from '../context.js';
import { requireServer } from '../http/known-server.js';
import { readCaveats } from '../mcp/text/caveats.js';
import type { Server } from '../store/schema.js';

export async function findPatient(context: BackendContext, name: string): Promise<{ server: Server; caveats: string }> {
  const server = await requireServer(context, name);
  return { server, caveats: await readCaveats(context, server) };
}
