import { Hono } from 'hono';
import { z } from 'zod';
import { DAY_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { requireRole } from '../http/auth.js';
import { requireServer } from '../http/known-server.js';
import { readJson } from '../http/read-json.js';
import { groupOf, incidentKey } from '../incidents/incident.js';
import { catchUp } from '../incidents/judge.js';
import { DEFAULT_THRESHOLDS } from '../incidents/thresholds.js';
import {
  deleteMutes,
  readMutes,
  readThresholds,
  saveMute,
  saveThresholds,
  WHOLE_SERVER,
} from '../store/alerts/settings.js';
import { readGroups } from '../store/evidence/groups.js';
import { findIncident } from '../store/incidents.js';
import type { Server } from '../store/schema.js';
import { listServers } from '../store/servers.js';
import { describeMutes, isIncidentId, readAlertStatus } from './status.js';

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

  /** An incident about a group stands for that group. What retention has removed can still be unmuted. */
  async function requireTarget(server: Server, given: string): Promise<{ target: string; key?: string }> {
    const target = given.trim().toLowerCase();
    const incident = isIncidentId(target) && (await findIncident(store, server.id, Number(target)));
    if (incident)
      return { target: groupOf(incident) ?? target, key: groupOf(incident) ? undefined : incidentKey(incident) };
    const isKnown =
      target === WHOLE_SERVER ||
      (await readMutes(db, now(), server.id)).some(({ fingerprint }) => fingerprint === target) ||
      (/^[\da-f]+$/.test(target) && (await readGroups(store, server.id, target)).length > 0);
    if (isKnown) return { target };
    throw new ApiError(
      404,
      `${server.name} has no group with this id, and no such incident. \`alerts show\` lists the ids, and "all" is the whole server.`,
    );
  }

  return new Hono()
    .get('/api/mutes', requireRole(context, 'read'), async (c) => {
      const names = new Map((await listServers(store)).map(({ id, name }) => [id, name]));
      const mutes = await readMutes(db, now());
      const described = await describeMutes(store, mutes);
      return c.json({
        mutes: mutes.map(({ serverId }, index) => ({ serverName: names.get(serverId), ...described[index] })),
      });
    })
    .get('/api/servers/:name/alerts', requireRole(context, 'read'), async (c) =>
      c.json(await readAlertStatus(context, await requireServer(context, c.req.param('name')))),
    )
    .patch('/api/servers/:name/alerts/thresholds', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const changes = await readJson(c, thresholdChanges);
      // What has arrived so far is judged by the thresholds that it arrived under.
      await catchUp(context, server);
      const thresholds = await readThresholds(store, server.id);
      for (const name of Object.keys(changes) as (keyof typeof changes)[]) {
        thresholds[name] = changes[name] ?? DEFAULT_THRESHOLDS[name];
      }
      await saveThresholds(db, server.id, thresholds);
      return c.json(await readAlertStatus(context, { ...server, judgeAt: now() }));
    })
    .put('/api/servers/:name/alerts/mutes/:target', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const { target, key } = await requireTarget(server, c.req.param('target'));
      const { forMs } = (await c.req.arrayBuffer()).byteLength > 0 ? await readJson(c, mute) : {};
      // With no end, it holds for this incident alone: a probe must not be muted for good by accident.
      const until = forMs ? now() + forMs : null;
      await saveMute(db, { serverId: server.id, fingerprint: target, until, incidentKey: (until && key) || null });
      return c.json(await readAlertStatus(context, server));
    })
    .delete('/api/servers/:name/alerts/mutes/:target', admin, async (c) => {
      const server = await requireServer(context, c.req.param('name'));
      const { target, key } = await requireTarget(server, c.req.param('target'));
      await deleteMutes(db, server.id, target, key);
      return c.json(await readAlertStatus(context, server));
    });
}
