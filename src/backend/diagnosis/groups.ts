import { groupBy } from '../../common/group-by.js';
import { sum } from '../../common/numbers.js';
import { stepFor, toSeries } from '../../common/series.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import { HOUR_MS, MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { groupOf, type Incident } from '../incidents/incident.js';
import { rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import type { Mute } from '../store/alerts/settings.js';
import { type Count, type GroupRow, readGroupCounts, readGroupSamples, readGroups } from '../store/evidence/groups.js';
import { isOverflowGroup } from '../store/ingest/group-limit.js';
import type { Server } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { type KnownIncidents, perMinute, readKnownIncidents } from './findings.js';
import type { ChartedGroup, ErrorGroup, ErrorGroupDetail, GroupTrend } from './types.js';

const SERIES_POINTS = 60;
const SAMPLES = 3;

/** A range of up to 6 hours is read by the minute, and a longer one by the hour. */
const unitOf = ({ since, until }: TimeRange): number => (until - since <= 6 * HOUR_MS ? MINUTE_MS : HOUR_MS);

const TRENDS: Record<string, GroupTrend> = {
  new: 'new',
  unproven: 'new',
  relapsed: 'returned',
  returned: 'returned',
  spiking: 'spiking',
  persistent: 'steady',
};

/** Those of `rows` that occurred in the range, in the order of their incidents and then by level and count. */
export async function describeGroups(
  store: Store,
  server: Server,
  range: TimeRange,
  { incidents, mutes }: KnownIncidents,
  rows: GroupRow[],
  only?: string,
): Promise<ErrorGroup[]> {
  if (rows.length === 0) return [];
  // Only a group that went on after the range needs its minutes, for when it was last seen within it.
  const unitMs = rows.some(({ lastAt }) => lastAt > range.until) ? unitOf(range) : HOUR_MS;
  const counts = await readGroupCounts(store, server.id, range, unitMs, only ? [only] : [], true);
  const own = incidents.filter(groupOf);
  const ranked = [true, false].flatMap((isOpen) => rankIncidents(own.filter(({ end }) => (end === null) === isOpen)));
  const places = new Map(ranked.map((one, index) => [one, one.severity === 'info' ? ranked.length : index]));
  const placeOf = (incident?: Incident): number => (incident && places.get(incident)) ?? ranked.length + 1;
  const incidentsOf = groupBy(
    ranked.toSorted((a, b) => placeOf(a) - placeOf(b)),
    ({ subject }) => subject,
  );
  const leadOf = (id: string): Incident | undefined => incidentsOf.get(id)?.[0];

  const span = { ...range, watchedSince: server.watchedSince ?? 0 };
  const groups = rows
    .filter(({ fingerprint }) => only || counts.has(fingerprint))
    .map((row) => toGroup(row, counts.get(row.fingerprint) ?? [], leadOf(row.fingerprint), mutes, span));
  return sortByKeys(groups, ({ id, muted, level, count }) => [
    +muted,
    placeOf(leadOf(id)),
    +(level === 'WARN'),
    -count,
  ]);
}

function toGroup(
  row: GroupRow,
  counts: Count[],
  incident: Incident | undefined,
  mutes: Mute[],
  range: TimeRange & { watchedSince: number },
): ErrorGroup {
  const { fingerprint: id, title, rootCause, appFrame, source, count: totalCount, isError, firstAt, lastAt } = row;
  const count = sum(counts.map((step) => step.count));
  const level = isError && (count === 0 || counts.some((step) => step.warnings < step.count)) ? 'ERROR' : 'WARN';
  const noun = level === 'ERROR' ? 'error' : 'warning';
  const isSteady = lastAt - firstAt >= RULES.errors.learningMs;
  const from = Math.max(range.since, incident?.start ?? range.watchedSince);
  const until = Math.min(range.until, incident?.end ?? Infinity);
  const isWithin = incident && incident.start >= range.since && until >= incident.lastAt;
  const plain = isOverflowGroup(id)
    ? `The overflow of too many different ${noun}s to group`
    : `${isSteady ? 'Background' : 'Occasional'} ${noun}`;
  return {
    id,
    title,
    rootCause,
    appFrame,
    source,
    level,
    count,
    totalCount,
    muted: mutes.some(({ fingerprint }) => fingerprint === id),
    firstSeen: firstAt,
    lastSeen: lastAt <= range.until ? lastAt : (counts.at(-1)?.at ?? lastAt),
    trend: TRENDS[String(incident?.memo?.trend)] ?? (isSteady ? 'steady' : 'unrated'),
    summary: incident?.summary ?? plain,
    perMinute: perMinute(isWithin ? Math.min(incident.count ?? count, count) : count, from, until),
    baselinePerMinute: Number(incident?.memo?.usual) || null,
  };
}

export async function chartGroups(
  store: Store,
  server: Server,
  range: TimeRange,
  groups: ErrorGroup[],
): Promise<ChartedGroup[]> {
  const ids = groups.map(({ id }) => id);
  const counts = await readGroupCounts(store, server.id, range, unitOf(range), ids);
  return groups.map((group) => {
    const points = (counts.get(group.id) ?? []).map(({ at, count }): [number, number] => [at, count]);
    const series = toSeries(range, stepFor(range, SERIES_POINTS, unitOf(range)), points, sum);
    return { ...group, series: { ...series, values: series.values.map((value) => value ?? 0) } };
  });
}

/** Also for a group that did not occur in the range, whose `count` is then 0. */
export async function errorGroupDetail(
  context: BackendContext,
  server: Server,
  groupId: string,
  range: TimeRange,
): Promise<ErrorGroupDetail | undefined> {
  const { store } = context;
  const rows = /^[\w-]+$/.test(groupId) ? await readGroups(store, server.id, groupId) : [];
  const known = await readKnownIncidents(context, range, { server });
  const groups = await describeGroups(store, server, range, known, rows, groupId);
  if (groups.length === 0) return undefined;
  const [group] = (await chartGroups(store, server, range, groups)) as [ChartedGroup];
  return { ...group, samples: await readGroupSamples(store, server.id, groupId, range, SAMPLES) };
}
