import { setImmediate as yieldToIo } from 'node:timers/promises';
import { type Context, Hono } from 'hono';
import { every } from 'hono/combine';
import { compress } from 'hono/compress';
import type { BackendContext } from '../context.js';
import { diagnose } from '../diagnosis/diagnose.js';
import { readKnownIncidents } from '../diagnosis/findings.js';
import { diagnoseFleet } from '../diagnosis/fleet.js';
import { chartGroups, errorGroupDetail } from '../diagnosis/groups.js';
import type { Finding, Question } from '../diagnosis/types.js';
import { toQuestion } from '../diagnosis/verdict.js';
import { ApiError } from '../http/api-error.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { requireServer } from '../http/known-server.js';
import { readRange } from '../http/read-range.js';
import { containersOf } from '../store/servers.js';
import { readSparklines, type Sparklines, serverCharts } from './charts.js';
import { pageRoutes } from './page.js';
import { sessionRoutes } from './session.js';
import type { ServerList, ServerOverview, ServerSummary } from './types.js';

/** The most groups or incidents in an overview. Each group carries a series, and the page polls every few seconds. */
const MAX_ITEMS = 100;

/** Past this many servers, a server's sparklines are reused until about when its next sample is due. */
const ALWAYS_FRESH_SERVERS = 10;
const SPARKLINE_CACHE_MS = 15_000;

/** The dashboard, and as JSON the same data that the MCP tools put into words. */
export function dashboardRoutes(context: BackendContext): Hono<BackendEnv> {
  const { store, now } = context;
  const forReaders = every(requireRole(context, 'read'), compress());
  const questionOf = (c: Context): Question => {
    const query = c.req.query();
    return toQuestion(query.since || query.until ? readRange(query, now()) : {}, now());
  };
  let recent = new Map<number, { at: number; sparklines: Sparklines }>();

  async function listServers(): Promise<ServerList> {
    const { servers, together } = await diagnoseFleet(context, toQuestion({}, now()));
    const kept: typeof recent = new Map();
    const summaries: ServerSummary[] = [];
    for (const { id, ...status } of servers) {
      let entry = recent.get(id);
      if (!entry || servers.length <= ALWAYS_FRESH_SERVERS || Math.abs(now() - entry.at) > SPARKLINE_CACHE_MS) {
        entry = { at: now(), sparklines: await readSparklines(store, id, now()) };
        if (summaries.length % 10 === 9) await yieldToIo();
      }
      kept.set(id, entry);
      summaries.push({ ...status, ...entry.sparklines });
    }
    recent = kept;
    return { servers: summaries, together, now: now() };
  }

  return new Hono<BackendEnv>()
    .route('/', pageRoutes(context.options.publicUrl))
    .route('/', sessionRoutes(context))
    .get('/api/overview', forReaders, async (c) => c.json(await listServers()))
    .get('/api/servers/:name/overview', forReaders, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const { groups, findings, earlier, ...diagnosis } = await diagnose(context, server, questionOf(c));
      // Keep every deploy despite the limit: deploys rank last, and the charts mark them all.
      const first = (incidents: Finding[]): Finding[] =>
        incidents.filter(({ kind }, index) => index < MAX_ITEMS || kind === 'deploy');
      return c.json({
        now: now(),
        diagnosis: {
          ...diagnosis,
          groups: await chartGroups(store, server, diagnosis.range, groups.slice(0, MAX_ITEMS)),
          findings: first(findings),
          earlier: first(earlier),
        },
        groupCount: groups.length,
        incidentCount: findings.length + earlier.length,
        charts: await serverCharts(store, server.id, diagnosis.range),
        containers: containersOf(server, now()),
      } satisfies ServerOverview);
    })
    .get('/api/servers/:name/incidents', forReaders, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const { incidents, describe } = await readKnownIncidents(context, questionOf(c), { server });
      return c.json({ incidents: incidents.map(describe) });
    })
    .get('/api/servers/:name/groups/:id', forReaders, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const group = await errorGroupDetail(context, server, c.req.param('id'), questionOf(c));
      if (!group)
        throw new ApiError(404, `${server.name} has no error group with this id. Its list of groups gives the ids.`);
      return c.json(group);
    });
}
