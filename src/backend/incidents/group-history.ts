import { groupBy } from '../../common/group-by.js';
import { sum } from '../../common/numbers.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { type Count, type GroupRow, readGroupCounts, readGroups, readLateGroups } from '../store/evidence/groups.js';
import { readLogTotals } from '../store/evidence/logs.js';
import { readGroupsPast } from '../store/incidents.js';
import type { SourceState } from '../store/ingest/sources.js';
import type { Store } from '../store/store.js';
import type { GroupHistory, Tick } from './bursts.js';
import type { Window } from './detector.js';
import { type Detection, groupOf, overlaps } from './incident.js';
import { RULES } from './rules.js';

// What the detector of errors reads: only the groups that have occurred in its window, each with its own past.

const RULE = RULES.errors;

/** Data older than this is evaluated again only for the error groups that a backlog has added to. */
const REJUDGE_MS = 6 * HOUR_MS;

export type GroupKind = 'errors' | 'warnings';

export interface Group extends Pick<GroupHistory, 'since' | 'visibleSince'> {
  row: GroupRow;
  /** It was first seen just after an upgrade of the forwarder, whose old version may have taken it for INFO. */
  followsUpgrade: boolean;
  seconds: Count[];
  hours: Count[];
  /** For an incident that began before `seconds` do, how many of its occurrences they lack. */
  countBefore: Map<Detection, number>;
}

export interface GroupsData extends Pick<GroupHistory, 'swampsFrom'> {
  groups: Group[];
  /** The groups' incidents, the server's one-off errors and its silences, over the last days. Oldest first. */
  past: Detection[];
}

export const identity = ({ kind, subject, start }: Detection): string => `${kind} ${subject} ${start}`;

/** Whether occurrences from `since` on may still belong to an incident that began before. */
export function isCarried(incident: Detection, since: number): boolean {
  return incident.start < since && overlaps(incident, since - RULE.quietMs.most);
}

export async function readGroupHistories(store: Store, window: Window): Promise<GroupsData> {
  const { server, since, changedSince, until, watchedSince, incidents, isSweep } = window;
  const recently = Math.max(since, floorTo(until - REJUDGE_MS, 1000));
  const open = incidents.filter((incident) => groupOf(incident) && incident.end === null);
  const resumeAt = new Map(open.map(({ subject, lastAt }) => [subject, lastAt + 1000]));
  const late = since < recently ? await readLateGroups(store, server.id, server.sweptAt ?? 0, recently) : undefined;
  const sinceOf = ({ fingerprint, isError }: GroupRow): number =>
    isError && late?.has(fingerprint) ? since : recently;
  const isBacklog = until - since >= (isSweep ? 2 * MINUTE_MS : MINUTE_MS / 2);
  // A sweep need not judge again the groups that the last one saw, unless their context has changed.
  const unswept = { lastSeq: (server.pending.sweptSeq ?? 0) + 1, lastAt: Math.min(server.sweptAt ?? 0, changedSince) };
  const wanted = isBacklog ? { lastAt: Math.min(since, ...resumeAt.values()) } : unswept;
  const rows = (await readGroups(store, server.id, wanted)).filter((row) => {
    // Warnings alert nobody, so outside a backlog they wait for a sweep.
    const isNews = row.lastAt >= sinceOf(row) && (row.isError || isSweep || isBacklog);
    return row.firstAt <= until && (isNews || row.lastAt >= (resumeAt.get(row.fingerprint) ?? Infinity));
  });

  const known = new Set(incidents.map(identity));
  const days = { since: since - 2 * RULE.baselineMs, until: since };
  const ids = rows.map(({ fingerprint }) => fingerprint);
  const hasPast = rows.length > 0 && since - watchedSince >= HOUR_MS;
  const older = hasPast ? await readGroupsPast(store, server.id, days, ids, RULE.oneOffCount) : [];
  const past = [...older.filter((incident) => !known.has(identity(incident))), ...incidents];
  past.sort((a, b) => a.start - b.start);

  const groups: Group[] = [];
  for (const [from, alike] of groupBy(rows, sinceOf))
    groups.push(...(await readCounts(store, window, alike, from, past)));
  return { groups, past, swampsFrom: await readSwamping(store, window, groups) };
}

async function readCounts(
  store: Store,
  window: Window,
  rows: GroupRow[],
  since: number,
  past: Detection[],
): Promise<Group[]> {
  const { server, until, watchedSince } = window;
  const byId = new Map(rows.map((row) => [row.fingerprint, row]));
  const carried = past.filter((incident) => byId.has(incident.subject) && isCarried(incident, since));
  const from = floorTo(Math.min(since, ...carried.map(({ lastAt }) => lastAt)) - HOUR_MS, MINUTE_MS);
  const seconds = await readGroupCounts(store, server.id, { since: from, until }, 1000, [...byId.keys()]);
  const week = { since: floorTo(since - RULE.baselineMs, HOUR_MS), until: floorTo(until, HOUR_MS) - 1 };
  const hours =
    watchedSince < week.until ? await readGroupCounts(store, server.id, week, HOUR_MS, [...byId.keys()]) : undefined;

  const countBefore = new Map<Detection, number>();
  for (const incident of carried.filter(({ start }) => start < from)) {
    const { kind, subject, start } = incident;
    const counts = await readGroupCounts(store, server.id, { since: start, until: from - 1 }, HOUR_MS, [subject]);
    const ticks = toTicks(counts.get(subject) ?? [], kind as GroupKind, byId.get(subject) as GroupRow);
    countBefore.set(incident, sum(ticks.map(({ count }) => count)));
  }

  const sources: Record<string, SourceState> = JSON.parse(server.sources);
  const upgradedAt = server.forwarderUpgradedAt ?? Infinity;
  return rows.map((row) => {
    const { fingerprint, source, rootCause, firstAt, firstReceivedAt } = row;
    const followsUpgrade =
      rootCause === null && firstReceivedAt >= upgradedAt && firstReceivedAt - upgradedAt < RULE.learningMs;
    const sourceSince = Math.min(server.sampledSince ?? Infinity, sources[source ?? '']?.firstAt ?? Infinity, firstAt);
    // Retention moves `firstLogAt` up as it deletes counts, whose hours must not pass for quiet ones.
    const keptSince = Math.max(watchedSince, (server.firstLogAt ?? 0) > firstAt ? (server.firstLogAt ?? 0) : 0);
    return {
      row,
      since,
      countBefore,
      followsUpgrade,
      visibleSince: followsUpgrade ? Math.min(upgradedAt, firstAt) : Math.max(keptSince, sourceSince),
      seconds: seconds.get(fingerprint) ?? [],
      hours: hours?.get(fingerprint) ?? [],
    };
  });
}

async function readSwamping(store: Store, { server, since }: Window, groups: Group[]): Promise<number> {
  const isLoudFromStart = ({ row, visibleSince }: Group): boolean =>
    row.count >= 50 && since - visibleSince < HOUR_MS && row.firstAt - visibleSince < RULE.learningMs;
  const from = groups.find(isLoudFromStart)?.visibleSince;
  if (from === undefined) return Infinity;
  const firstMinutes = { since: from, until: from + RULE.learningMs };
  const { total, errors, warnings } = await readLogTotals(store, server.id, firstMinutes);
  // A log of only errors and warnings shows no successes to compare with, so it needs a higher rate.
  return errors < total / 2 ? Infinity : total > errors + warnings ? 5 : 30;
}

/** Counts from before schema version 4 do not tell warnings from errors, so the group's own level decides. */
export function toTicks(counts: Count[], level: GroupKind, { isError }: GroupRow): Tick[] {
  if (!isError) return level === 'warnings' ? counts : [];
  return counts
    .map(({ at, count, warnings }) => ({ at, count: level === 'errors' ? count - warnings : warnings }))
    .filter(({ count }) => count > 0);
}
