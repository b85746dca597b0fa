import type { MiddlewareHandler } from 'hono';
import { TOKEN_HEADER } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { findSender, type IngestServer } from '../store/servers.js';
import { hashToken } from '../store/tokens.js';
import { ApiError } from './api-error.js';
import { delayRefusal } from './auth.js';

export interface IngestEnv {
  Variables: { server: IngestServer };
}

/** For routes with `:name`; sets `server`. An unknown server and a wrong token get one answer, which reveals no names. */
export function requireIngestToken(context: BackendContext): MiddlewareHandler<IngestEnv> {
  return async (c, next) => {
    const token = c.req.header(TOKEN_HEADER);
    if (!token) throw new ApiError(401, "Send the server's ingest token in X-MCP-TOKEN.");
    const server = await findSender(context.store, c.req.param('name') ?? '');
    if (server?.tokenHash !== hashToken(token)) {
      await delayRefusal(context);
      throw new ApiError(
        401,
        'The token is wrong, or no server of this name is registered. ' +
          'Check both, or run on the backend: server-doctor-forwarder register NAME',
      );
    }
    c.set('server', server);
    await next();
  };
}
