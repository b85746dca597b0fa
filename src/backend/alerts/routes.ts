import { Hono } from 'hono';
import { z } from 'zod';
import { DAY_MS } from '../../common/time.js';
import { WEBHOOK_HEADER } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { requireRole } from '../http/auth.js';
import { requireIngestToken } from '../http/ingest-auth.js';
import { requireServer } from '../http/known-server.js';
import { readJson } from '../http/read-json.js';
import { readGroupSummary } from '../store/alerts/groups.js';
import { muteGroup, readAlertSettings, saveThresholds, unmuteGroup } from '../store/alerts/settings.js';
import type { Server } from '../store/schema.js';
import { readAlertStatus } from './status.js';
import { sendTestAlert } from './test-alert.js';
import { DEFAULT_ALERT_THRESHOLDS } from './thresholds.js';

const between = (least: number, most: number): z.ZodNumber => {
  const error = `must be a number from ${least} to ${most}`;
  return z.number({ error }).min(least, { error }).max(most, { error });
};
const inARow = between(1, 360).int('must be a whole number');

/** Null goes back to the default. */
const thresholdChanges = z.strictObject({
  cpuPercent: between(1, 100).nullish(),
  memoryPercent: between(1, 100).nullish(),
  diskPercent: between(1, 100).nullish(),
  samples: inARow.nullish(),
  healthFailures: inARow.nullish(),
  // Heartbeats are 10 s apart, and one may be lost.
  silenceSeconds: between(30, 30 * 86_400).nullish(),
});
const mute = z.strictObject({
  forMs: between(1000, 365 * DAY_MS)
    .int()
    .optional(),
});

export function alertRoutes(context: BackendContext): Hono {
  const { store, now } = context;
  const { db } = store;
  const admin = requireRole(context, 'admin');

  /** A group that retention has removed can still be unmuted. */
  async function requireGroup(server: Server, given: string): Promise<string> {
    const fingerprint = given.trim().toLowerCase();
    const { muted } = await readAlertSettings(db, server.id, now());
    if (muted.has(fingerprint)) return fingerprint;
    if (/^[\da-f]+$/.test(fingerprint) && (await readGroupSummary(db, server.id, fingerprint))) return fingerprint;
    throw new ApiError(
      404,
      `${server.name} has no group with this id. The id is the 12 characters after "group=" in an alert's link.`,
    );
  }

  return new Hono()
    .get('/api/servers/:name/alerts', requireRole(context, 'read'), async (c) =>
      c.json(await readAlertStatus(context, await requireServer(context, c.req.param('name')))),
    )
    .patch('/api/servers/:name/alerts/thresholds', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const changes = await readJson(c, thresholdChanges);
      const { thresholds } = await readAlertSettings(db, server.id, now());
      for (const name of Object.keys(changes) as (keyof typeof changes)[]) {
        thresholds[name] = changes[name] ?? DEFAULT_ALERT_THRESHOLDS[name];
      }
      await saveThresholds(db, server.id, thresholds);
      return c.json(await readAlertStatus(context, server));
    })
    .put('/api/servers/:name/alerts/mutes/:group', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const fingerprint = await requireGroup(server, c.req.param('group'));
      const { forMs } = (await c.req.arrayBuffer()).byteLength > 0 ? await readJson(c, mute) : {};
      await muteGroup(db, { serverId: server.id, fingerprint, until: forMs ? now() + forMs : null });
      return c.json(await readAlertStatus(context, server));
    })
    .delete('/api/servers/:name/alerts/mutes/:group', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      await unmuteGroup(db, server.id, await requireGroup(server, c.req.param('group')));
      return c.json(await readAlertStatus(context, server));
    })
    .post('/api/servers/:name/ingest/test-alert', requireIngestToken(context), async (c) =>
      c.json(await sendTestAlert(context, c.get('server'), c.req.header(WEBHOOK_HEADER))),
    );
}
