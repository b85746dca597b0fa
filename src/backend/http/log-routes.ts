import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { UserError } from '../../common/errors.js';
import { LEVELS, type Level } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { level } from '../ingest/fields.js';
import { readEvents } from '../store/events/read.js';
import {
  ALL_TIME,
  CURSOR_PATTERN,
  type LogPage,
  searchAround,
  searchLogs,
  silentServers,
} from '../store/events/search.js';
import type { Server } from '../store/schema.js';
import { ApiError } from './api-error.js';
import { type BackendEnv, requireRole } from './auth.js';
import { requireServer } from './known-server.js';
import type { LogAnswer } from './log-answer.js';
import { validate } from './read-json.js';
import { readRange } from './read-range.js';

const MAX_LIMIT = 10_000;
const MAX_SOURCES = 100;

/** How long a count may delay the page, unless `total=true` asks for an exact one. */
const QUICK_COUNT_MS = 3;

const phrase = z.string().max(1000);
const TAIL_RULE = "must be an earlier answer's tail";

const logQuery = z.object({
  since: z.string().optional(),
  until: z.string().optional(),
  level: level.optional(),
  q: phrase.optional(),
  not: z.array(phrase).max(20).optional(),
  pattern: phrase.optional(),
  source: phrase.optional(),
  group: z
    .string()
    .regex(/^\w{1,64}$/, "must be a group's id")
    .optional(),
  limit: z.coerce.number().int().min(1).default(100),
  cursor: z.string().regex(CURSOR_PATTERN, "must be an earlier answer's nextCursor").optional(),
  after: z.string().optional(),
  around: z.coerce.number("must be an event's id").int().min(1).optional(),
  serverName: z.string().optional(),
  total: z.stringbool().optional(),
});

export function logRoutes(context: BackendContext): Hono<BackendEnv> {
  return new Hono<BackendEnv>()
    .get('/api/logs', requireRole(context, 'read'), async (c) => c.json(await answer(context, c)))
    .get('/api/servers/:name/logs', requireRole(context, 'read'), async (c) =>
      c.json(await answer(context, c, await requireServer(context, c.req.param('name')))),
    );
}

/** Of all servers, unless one is given. */
async function answer(context: BackendContext, c: Context, server?: Server): Promise<LogAnswer> {
  const { store } = context;
  const given = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value));
  const query = validate(logQuery, { ...given, not: c.req.queries('not')?.filter(Boolean) });
  const now = context.now();
  const { since, until } = readRange(query, now);
  const filter = {
    serverIds: server && [server.id],
    level: query.level,
    text: query.q,
    not: query.not,
    pattern: query.pattern,
    source: query.source,
    fingerprints: query.group ? [query.group] : undefined,
    limit: Math.min(query.limit, MAX_LIMIT),
    signal: c.req.raw.signal,
  };

  async function search(): Promise<LogPage> {
    if (query.around === undefined) {
      return searchLogs(store, {
        ...filter,
        since,
        // Left open, because another replica's clock may be a little ahead.
        until: until ?? Number.MAX_SAFE_INTEGER,
        now,
        orArrived: !query.since && !query.until,
        after: query.after === undefined ? undefined : readTail(query.after, server),
        cursor: query.cursor,
        countMs: query.total === undefined ? QUICK_COUNT_MS : query.total ? Infinity : undefined,
      });
    }
    if (query.cursor) return searchLogs(store, { ...filter, ...ALL_TIME, cursor: query.cursor });
    if (!server && !query.serverName) throw new ApiError(400, 'around: needs the serverName of that event as well');
    const { id, name } = server ?? (await requireServer(context, query.serverName ?? ''));
    const [center] = await readEvents(store, id, [query.around]);
    if (!center) throw new ApiError(404, `${name} has no event ${query.around}. Retention may have deleted it.`);
    return searchAround(store, center, filter);
  }

  const page = await search().catch((error: unknown) => {
    throw error instanceof UserError ? new ApiError(400, error.message) : error;
  });
  return { ...present(page, now, server), since, until: until ?? now };
}

/** One server's tail is its latest id. That of all is 0, then `-SERVER.ID` for each. */
function readTail(text: string, server?: Server): Map<number, number> {
  if (!(server ? /^\d{1,16}$/ : /^0(?:-\d{1,10}\.\d{1,16})*$/).test(text))
    throw new ApiError(400, `after: ${TAIL_RULE}`);
  if (server) return new Map([[server.id, Number(text)]]);
  const pairs = text.split('-').slice(1);
  return new Map(pairs.map((pair) => pair.split('.').map(Number) as [number, number]));
}

function present(page: LogPage, now: number, server?: Server): Omit<LogAnswer, 'since' | 'until'> {
  const { events, spread, servers, ...rest } = page;
  const nameOf = (serverId: number): string | undefined => (server ? undefined : servers.get(serverId)?.name);
  const tails = [...servers.values()].filter(({ lastSeq }) => lastSeq > 0);
  return {
    events: events.map(({ serverId, seq, ts, at, receivedAt, severity, message, source, fingerprint }) => ({
      id: seq,
      serverName: nameOf(serverId),
      ts,
      at,
      receivedAt,
      level: LEVELS[severity] as Level,
      message,
      source: source ?? undefined,
      group: fingerprint ?? undefined,
    })),
    ...rest,
    spread: spread && {
      ...spread,
      sources: spread.sources.slice(0, MAX_SOURCES).map(({ serverId, source, count }) => ({
        serverName: nameOf(serverId),
        source: source ?? undefined,
        count,
      })),
    },
    silent: silentServers(page, now).map(({ name, lastContactAt }) => ({ serverName: name, lastContactAt })),
    tail: server
      ? (tails[0]?.lastSeq ?? 0)
      : [0, ...tails.map(({ serverId, lastSeq }) => `${serverId}.${lastSeq}`)].join('-'),
  };
}
