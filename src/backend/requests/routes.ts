import { Hono } from 'hono';
import { compress } from 'hono/compress';
import type { BackendContext } from '../context.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { requireServer } from '../http/known-server.js';
import { readRange } from '../http/read-range.js';
import { requestReport } from './report.js';

export function requestRoutes(context: BackendContext): Hono<BackendEnv> {
  return new Hono<BackendEnv>().get(
    '/api/servers/:name/requests',
    requireRole(context, 'read'),
    compress(),
    async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const now = context.now();
      const { since, until = now } = readRange(c.req.query(), now);
      return c.json(
        await requestReport(context.store, server.id, { since: Math.min(since, now), until: Math.min(until, now) }),
      );
    },
  );
}
