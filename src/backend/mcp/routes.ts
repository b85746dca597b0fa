import { createMcpHandler } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import type { BackendContext } from '../context.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { announceOAuth, findEndpoints } from '../oauth/discovery.js';
import type { TokenInfo } from '../store/tokens.js';
import { mcpServerFactory } from './server.js';

/** One stateless endpoint for protocol revision 2026-07-28 and for those of 2025. */
export function mcpRoutes(context: BackendContext): Hono<BackendEnv> {
  const createServer = mcpServerFactory(context);
  const handler = createMcpHandler(({ authInfo }) => createServer(authInfo?.extra?.caller as TokenInfo));
  const reader = requireRole(context, 'read', (c) => findEndpoints(context, c)?.resource);
  return new Hono<BackendEnv>().all('/mcp', announceOAuth(context), reader, (c) => {
    const caller = c.get('caller');
    // The SDK only hands `authInfo` to our factory, which needs the caller and not the token.
    return handler.fetch(c.req.raw, { authInfo: { token: '', clientId: caller.id, scopes: [], extra: { caller } } });
  });
}
