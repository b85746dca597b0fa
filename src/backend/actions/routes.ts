import { Hono } from 'hono';
import { z } from 'zod';
import type { ActionPoll } from '../../protocol/actions.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { type IngestEnv, requireIngestToken } from '../http/ingest-auth.js';
import { requireServer } from '../http/known-server.js';
import { readJson } from '../http/read-json.js';
import { amount, list, text } from '../ingest/fields.js';
import { storable } from '../ingest/text.js';
import { listActions, type NamedAction } from '../store/actions.js';
import { answerPoll, decideAction } from './actions.js';
import type { ActionView } from './view.js';

const MAX_LISTED = 200;

const id = z.string().regex(/^[\w-]{1,40}$/);
const report = z.object({
  id,
  state: z.enum(['running', 'succeeded', 'failed', 'unknown']),
  message: text(500).optional(),
  tookMs: amount.optional(),
});
const pollSchema: z.ZodType<ActionPoll> = z.object({ runnerId: id, reports: list(report, 50) });

export function actionRoutes(context: BackendContext): Hono<BackendEnv & IngestEnv> {
  const reader = requireRole(context, 'read');
  const requireAction = async (id: string): Promise<NamedAction> => {
    const [action] = await listActions(context.store, { id: storable(id), limit: 1 }, context.now());
    if (action) return action;
    throw new ApiError(404, 'No action has this id. List them with: server-doctor-forwarder action list');
  };

  return new Hono<BackendEnv & IngestEnv>()
    .post('/api/servers/:name/ingest/actions', requireIngestToken(context), async (c) =>
      c.json({ orders: await answerPoll(context, c.get('server').id, await readJson(c, pollSchema)) }),
    )
    .get('/api/actions', reader, async (c) => {
      const name = c.req.query('server');
      const serverId = name ? (await requireServer(context, name)).id : undefined;
      const actions = await listActions(context.store, { serverId, limit: MAX_LISTED }, context.now());
      return c.json({ actions: actions.map(toView) });
    })
    .get('/api/actions/:id', reader, async (c) => c.json(toView(await requireAction(c.req.param('id')))))
    .post('/api/actions/:id/:decision{(?:approve|deny)}', requireRole(context, 'admin'), async (c) => {
      const action = await requireAction(c.req.param('id'));
      const decision = c.req.param('decision') === 'approve' ? 'approved' : 'denied';
      const refusal = await decideAction(context, action, decision, c.get('caller'));
      if (refusal) throw new ApiError(409, refusal);
      const decided = toView(await requireAction(action.id));
      const { id, container, serverName, decidedBy } = decided;
      context.log.info(`Action ${id}, ${action.action} ${container} on ${serverName}: ${decision} by ${decidedBy}`);
      return c.json(decided);
    });
}

function toView({ serverId, source, runnerId, expiresAt, ...action }: NamedAction): ActionView {
  return { ...action, expiresAt: action.state === 'pending' || action.state === 'approved' ? expiresAt : null };
}
