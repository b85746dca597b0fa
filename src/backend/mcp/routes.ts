import { createMcpHandler } from '@modelcontextprotocol/server';
import { Hono } from 'hono';
import type { BackendContext } from '../context.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { announceOAuth, findEndpoints } from '../oauth/discovery.js';
import { mcpServerFactory } from './server.js';

/** One stateless endpoint for protocol revision 2026-07-28 and for those of 2025. */
export function mcpRoutes(context: BackendContext): Hono<BackendEnv> {
  const createServer = mcpServerFactory(context);
  const handlers = {
    admin: createMcpHandler(() => createServer('admin')),
    read: createMcpHandler(() => createServer('read')),
  };
  const reader = requireRole(context, 'read', (c) => findEndpoints(context, c)?.resource);
  return new Hono<BackendEnv>().all('/mcp', announceOAuth(context), reader, (c) =>
    handlers[c.get('caller').role].fetch(c.req.raw),
  );
}
