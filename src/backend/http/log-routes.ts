import { Hono } from 'hono';
import { z } from 'zod';
import type { BackendContext } from '../context.js';
import { inspectClock } from '../diagnosis/slow-clock.js';
import { level } from '../ingest/fields.js';
import { CURSOR_PATTERN, searchLogs } from '../store/log-search.js';
import { type BackendEnv, requireRole } from './auth.js';
import { requireServer } from './known-server.js';
import { validate } from './read-json.js';
import { readRange } from './read-range.js';

const MAX_LIMIT = 10_000;

const logQuery = z.object({
  since: z.string().optional(),
  until: z.string().optional(),
  level: level.optional(),
  q: z.string().max(1000).optional(),
  group: z
    .string()
    .regex(/^\w{1,64}$/, "must be a group's id")
    .optional(),
  limit: z.coerce.number().int().min(1).default(100),
  cursor: z.string().regex(CURSOR_PATTERN, "must be an earlier answer's nextCursor").optional(),
  after: z.coerce.number().int().min(0).optional(),
  total: z.stringbool().default(true),
  corrected: z.stringbool().default(false),
});

export function logRoutes(context: BackendContext): Hono<BackendEnv> {
  return new Hono<BackendEnv>().get('/api/servers/:name/logs', requireRole(context, 'read'), async (c) => {
    const server = await requireServer(context, c.req.param('name'));
    const query = validate(logQuery, Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value)));
    const { since, until } = readRange(query, context.now());
    const { store } = context;
    const shiftMs = query.corrected ? (await inspectClock(store, server)).logShiftMs : 0;
    const page = await searchLogs(
      { store, serverId: server.id, shiftMs },
      {
        since,
        // Left open, because another replica's clock may be a little ahead.
        until: until ?? Number.MAX_SAFE_INTEGER,
        orArrived: !query.since && !query.until,
        level: query.level,
        text: query.q,
        fingerprint: query.group,
        after: query.after,
        cursor: query.cursor,
        limit: Math.min(query.limit, MAX_LIMIT),
        maxTotal: query.total ? undefined : 0,
        signal: c.req.raw.signal,
      },
    );
    return c.json(page);
  });
}
