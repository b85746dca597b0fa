import { setImmediate as yieldToIo } from 'node:timers/promises';
import { groupBy } from '../../common/group-by.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { wakeOutages } from '../store/alerts/outages.js';
import { readThresholds } from '../store/alerts/settings.js';
import { deleteIncidents, insertIncidents, readIncidents, updateIncident } from '../store/incidents.js';
import { CONTACT_BREAK_MS } from '../store/ingest/arrival.js';
import type { Server } from '../store/schema.js';
import { listDueServers, type ServerChanges, serverUpdate, withServer } from '../store/server-lock.js';
import { chunks } from '../store/sql-helpers.js';
import type { Store } from '../store/store.js';
import type { Detector, Window } from './detector.js';
import { DETECTORS } from './detectors/index.js';
import { canAlert, type Detection, type Incident, incidentKey, isLate, overlaps, severityRank } from './incident.js';

// From an arrival to an incident: ingest notes in the server's row which topics have changed, and from what time.
// `judgeServer` runs the detectors of those topics, and stores the difference. The alerts then follow the incidents.

/** A sweep is the periodic run of all detectors. It looks this far behind the last one, for data that came late. */
const SWEEP_MARGIN_MS = MINUTE_MS;

/** Detectors are given the incidents of this long before their window, as context. */
const CONTEXT_MS = 2 * HOUR_MS;

/** An upgraded database's past is judged in steps of this length, so that ingest gets its turns. */
const UPGRADE_STEP_MS = 6 * HOUR_MS;

/** An incident found in a backlog waits this long before it alerts, since the next batch may change it. */
const BACKLOG_SETTLE_MS = 2000;

/** `catchUp` skips its sweep if the last one is this recent and nothing has arrived since. */
const FRESH_MS = 1000;

/** Runs the detectors of each server that has new data, an incident with a deadline, or a sweep due. */
export async function judgeDueServers(context: BackendContext, deadline = Infinity): Promise<void> {
  const { store, now } = context;
  const due = await listDueServers(store, now());
  let failure: unknown;
  // SQLite commits these together, and PostgreSQL gives each a connection.
  for (const some of chunks(due, store.dialect === 'sqlite' ? 16 : 4)) {
    if (performance.now() > deadline) break;
    // One server's damaged rows must not keep the others from being judged.
    await Promise.all(some.map(({ id, sweep }) => judgeServer(context, id, sweep).catch((error) => (failure = error))));
    await yieldToIo();
  }
  if (failure) throw failure;
}

/** Brings one server's incidents up to date with all that has arrived. */
export async function catchUp(context: BackendContext, server: Server): Promise<void> {
  const { id, sweptAt, lastContactAt, judgeAt } = server;
  const now = context.now();
  const isFresh = sweptAt && sweptAt <= now && now - sweptAt < FRESH_MS && sweptAt > (lastContactAt ?? 0);
  if (isFresh && (judgeAt ?? Infinity) > now) return;
  while ((await judgeServer(context, id, true)) === false) await yieldToIo();
}

/** Runs one server's detectors under its lock. Returns false if an upgraded database has more history to judge. */
function judgeServer(context: BackendContext, serverId: number, sweep: boolean): Promise<boolean | undefined> {
  return withServer(context.store, serverId, context.now, async (store, server, now) => {
    const { lastContactAt, sweptAt, alertsFrom } = server;
    if (lastContactAt === null || sweptAt === null) return true;
    const watchedSince = Math.max(server.watchedSince ?? now, lastContactAt - context.options.retentionMs - HOUR_MS);
    const isUpgrading = sweptAt < alertsFrom;
    const isSweep = sweep || isUpgrading;
    const sweepFrom = isSweep ? Math.max(sweptAt, watchedSince) - SWEEP_MARGIN_MS : Infinity;
    const until = isUpgrading && sweepFrom + UPGRADE_STEP_MS < alertsFrom ? sweepFrom + UPGRADE_STEP_MS : now;
    const thresholds = await readThresholds(store, serverId);
    const seenUntil = Math.min(until, lastContactAt);

    const base = { server, thresholds, until, seenUntil, watchedSince, isSweep };
    const incidents = await runDetectors(store, base, sweepFrom, now);
    const silentAt = lastContactAt + thresholds.silenceSeconds * 1000 + 1;
    const sweptSeq = isSweep ? server.lastSeq : server.pending.sweptSeq;
    const next = until < now ? { judgeAt: now } : planNext(incidents, now, silentAt, sweptSeq);
    await store.db.executeQuery(serverUpdate(store, serverId, { ...next, sweptAt: isSweep ? until : sweptAt }));
    return until === now;
  });
}

/** Runs each detector whose topics changed, whose incident is due, or that a sweep covers. Returns the recent incidents. */
async function runDetectors(
  store: Store,
  base: Omit<Window, 'since' | 'changedSince' | 'incidents'>,
  sweepFrom: number,
  now: number,
): Promise<Incident[]> {
  const { server, until, watchedSince } = base;
  const { id: serverId, pending, lastContactAt } = server;
  const newsSince = ({ topics }: Detector): number =>
    Math.min(...topics.map((topic) => pending.changed[topic] ?? Infinity));
  const isBacklog = Object.values(pending.changed).some((at) => at < now - 2 * MINUTE_MS);
  let loadedSince = Math.min(until, sweepFrom, ...DETECTORS.map(newsSince)) - 2 * CONTEXT_MS;
  let incidents = await readIncidents(store, serverId, loadedSince);
  let contextSince = Infinity;

  for (const detector of DETECTORS) {
    const isOwn = ({ kind }: Detection): boolean => (detector.kinds as string[]).includes(kind);
    const isDue =
      incidents.some((incident) => isOwn(incident) && incident.end === null && (incident.dueAt ?? Infinity) <= now) ||
      (detector.topics.includes('contact') && now - (lastContactAt ?? now) > CONTACT_BREAK_MS);
    const changedSince = Math.min(newsSince(detector), contextSince);
    let since = Math.min(changedSince, sweepFrom, isDue ? until : Infinity);
    if (since === Infinity) continue;
    since = floorTo(Math.min(until, Math.max(since, watchedSince - SWEEP_MARGIN_MS)), 1000);
    // Older incidents may widen the window again.
    for (;;) {
      if (!detector.readsOwnPast) since = reachBack(since, incidents.filter(isOwn));
      if (since - CONTEXT_MS >= loadedSince) break;
      loadedSince = since - 2 * CONTEXT_MS;
      incidents = await readIncidents(store, serverId, loadedSince);
    }

    const window: Window = { ...base, since, changedSince, incidents };
    const found = detector.detect(await detector.read(store, window), window);
    const run = { serverId, since, isBacklog, alertAt: until < now ? null : now };
    const saved = await reconcile(store, run, incidents.filter(isOwn), found);
    incidents = [...incidents.filter((incident) => !isOwn(incident)), ...saved.incidents];
    if (detector.isContext) contextSince = Math.min(contextSince, saved.changedSince - 10_000);
  }
  return incidents;
}

/** Widens a window until it holds the latest evidence of each incident that it overlaps. */
function reachBack(since: number, incidents: Incident[]): number {
  return incidents
    .toSorted((a, b) => (b.end ?? Number.MAX_VALUE) - (a.end ?? Number.MAX_VALUE))
    .reduce((from, incident) => (overlaps(incident, from) ? Math.min(from, incident.lastAt) : from), since);
}

/** An open incident makes its detector run at its `dueAt`, or without one on any new data of its topics. */
function planNext(incidents: Incident[], now: number, silentAt: number, sweptSeq?: number): ServerChanges {
  const open = incidents.filter(({ end }) => end === null);
  const kinds = new Set(open.filter(({ dueAt }) => dueAt === undefined).map(({ kind }) => kind));
  const watched = DETECTORS.filter((one) => one.kinds.some((kind) => kinds.has(kind))).flatMap(({ topics }) => topics);
  // An incident that is open past its `dueAt` needs more data before it can end, so look again in 2 s.
  const dueAt = Math.min(...open.map(({ dueAt = Infinity }) => (dueAt > now ? Math.floor(dueAt) + 1 : now + 2000)));
  return {
    pending: { changed: {}, watched, dueAt: dueAt < Infinity ? dueAt : undefined, sweptSeq },
    judgeAt: silentAt > now ? Math.min(dueAt, silentAt) : null,
  };
}

/** One run of one detector. */
interface DetectorRun {
  serverId: number;
  since: number;
  /** Null while an upgraded database's history is processed, which raises no alerts. */
  alertAt: number | null;
  isBacklog: boolean;
}

/** Makes the stored incidents match those found. Returns them, and from what time they have changed. */
async function reconcile(
  store: Store,
  run: DetectorRun,
  stored: Incident[],
  detections: Detection[],
): Promise<{ incidents: Incident[]; changedSince: number }> {
  const { serverId, since } = run;
  // What lies before the window was only read as context, which may be cut short.
  const pairs = [...pairWithStored(detections, stored, since)].filter(
    ([found, old]) => overlaps(found, since) || (old && overlaps(old, since)),
  );
  const paired = new Set(pairs.map(([, old]) => old));
  const gone = stored.filter((old) => !paired.has(old) && overlaps(old, since));
  const incidents = stored.filter((old) => !paired.has(old) && !overlaps(old, since));
  const moved: Pick<Incident, 'start' | 'outageId'>[] = [...gone];
  const fresh: Omit<Incident, 'id'>[] = [];
  for (const [found, old] of pairs) {
    const queued = queueAlert(found, old, run);
    // Most of a flood's incidents come back untouched, and comparing their rows would be most of a sweep.
    if (found === old && queued.alert === old.alert && queued.alertAt === old.alertAt) {
      incidents.push(old);
      continue;
    }
    const incident = { ...found, serverId, outageId: old?.outageId ?? null, ...queued };
    if (old) incidents.push(await updateIncident(store, old, incident));
    else fresh.push(incident);
    if (old?.start !== found.start || old.end !== found.end || old.severity !== found.severity)
      moved.push({ ...incident, start: Math.min(found.start, old?.start ?? Infinity) });
  }
  await deleteIncidents(store, gone);
  await wakeOutages(store.db, moved, (run.alertAt ?? 0) + (run.isBacklog ? BACKLOG_SETTLE_MS : 0));
  incidents.push(...(await insertIncidents(store, fresh)));
  return { incidents, changedSince: moved.reduce((first, { start }) => Math.min(first, start), Infinity) };
}

/** By their start, or else by overlap: an incident whose times have moved keeps its id, and what was alerted about it. */
function pairWithStored(all: Detection[], stored: Incident[], since: number): Map<Detection, Incident | undefined> {
  const unpaired = new Set(stored);
  const candidates = groupBy(stored, incidentKey);
  const take = (found: Detection, matches: (old: Incident) => boolean): Incident | undefined =>
    candidates.get(incidentKey(found))?.find((old) => matches(old) && unpaired.delete(old));
  const pairs = new Map(all.map((found) => [found, take(found, ({ start }) => start === found.start)]));
  for (const [found, old] of pairs)
    if (!old)
      pairs.set(
        found,
        take(found, (one) => overlaps(one, Math.max(found.start, since), found.end ?? Infinity)),
      );
  return pairs;
}

/** Sets `alertAt`, which `raiseAlerts` looks for, when an incident begins to count, worsens, or shows again. */
function queueAlert(
  found: Detection,
  old: Incident | undefined,
  run: DetectorRun,
): Pick<Incident, 'alert' | 'alertAt'> {
  const { alert = null, alertAt = null } = old ?? {};
  if (!canAlert(found) || run.alertAt === null) return { alert, alertAt };
  const isOpen = found.end === null;
  const hasMoved = old?.lastAt !== found.lastAt;
  const isBack = old?.end !== null && (hasMoved || found.count === undefined);
  const isWorse =
    old &&
    (severityRank(found) > severityRank(old) || (found.kind === 'errors' && found.worsenedAt !== old.worsenedAt));
  const isNews = alert === null ? isOpen || !old || !canAlert(old) : isOpen && (isBack || isWorse);
  // One that waits to be told is put off while a backlog still adds to it.
  if (!isNews && !(alert === 'waiting' && hasMoved)) return { alert, alertAt };
  const isPast = !isOpen || (run.isBacklog && isLate(found, run.alertAt));
  return { alert: alert ?? 'waiting', alertAt: run.alertAt + (isPast ? BACKLOG_SETTLE_MS : 0) };
}
