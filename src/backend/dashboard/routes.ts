import { type Context, Hono } from 'hono';
import { every } from 'hono/combine';
import { compress } from 'hono/compress';
import type { BackendContext } from '../context.js';
import { serverCharts } from '../diagnosis/charts.js';
import { containerReport } from '../diagnosis/containers.js';
import { diagnose } from '../diagnosis/diagnose.js';
import { errorGroupDetail } from '../diagnosis/error-groups.js';
import { listServerSummaries } from '../diagnosis/summaries.js';
import type { TimeRange } from '../diagnosis/types.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { readRange } from '../http/read-range.js';
import { pageRoutes } from './page.js';
import { sessionRoutes } from './session.js';
import type { ServerList, ServerOverview } from './types.js';

/** Each comes with its own series, and the page asks every few seconds. */
const MAX_GROUPS = 100;

/** The dashboard, and as JSON the same data that the MCP tools put into words. */
export function dashboardRoutes(context: BackendContext): Hono<BackendEnv> {
  const forReaders = every(requireRole(context, 'read'), compress());
  const rangeOf = (c: Context): TimeRange => {
    const now = context.now();
    const { since, until = now } = readRange(c.req.query(), now);
    // An alert's link reaches a little into what was then the future.
    return { since: Math.min(since, now), until: Math.min(until, now) };
  };

  return new Hono<BackendEnv>()
    .route('/', pageRoutes(context.options.publicUrl))
    .route('/', sessionRoutes(context))
    .get('/api/overview', forReaders, async (c) =>
      c.json({ servers: await listServerSummaries(context), now: context.now() } satisfies ServerList),
    )
    .get('/api/servers/:name/overview', forReaders, async (c) => {
      const name = c.req.param('name');
      const range = rangeOf(c);
      const [diagnosis, charts, containers] = await Promise.all([
        diagnose(context, name, range),
        serverCharts(context, name, range),
        containerReport(context, name),
      ]);
      return c.json({
        now: context.now(),
        diagnosis: { ...diagnosis, groups: diagnosis.groups.slice(0, MAX_GROUPS) },
        groupCount: diagnosis.groups.length,
        charts,
        containers,
      } satisfies ServerOverview);
    })
    .get('/api/servers/:name/groups/:id', forReaders, async (c) =>
      c.json(await errorGroupDetail(context, c.req.param('name'), c.req.param('id'), rangeOf(c))),
    );
}
