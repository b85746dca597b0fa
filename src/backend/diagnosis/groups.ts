import { groupBy } from '../../common/group-by.js';
import { sum } from '../../common/numbers.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import { HOUR_MS, MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { groupOf, type Incident } from '../incidents/incident.js';
import { catchUp } from '../incidents/judge.js';
import { rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import { type Mute, readMutes } from '../store/alerts/settings.js';
import { type Count, type GroupRow, readGroupCounts, readGroupSamples, readGroups } from '../store/evidence/groups.js';
import { readOverlapping } from '../store/incidents.js';
import { isOverflowGroup } from '../store/ingest/group-limit.js';
import type { Server } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { stepFor, toSeries } from './series.js';
import type { ErrorGroup, ErrorGroupDetail, GroupTrend } from './types.js';

const SERIES_POINTS = 60;

/** Up to this long, a range is read by the minute, and beyond it by the hour. */
const MINUTE_RANGE_MS = 6 * HOUR_MS;

const TRENDS: Record<string, GroupTrend> = {
  new: 'new',
  unproven: 'new',
  relapsed: 'returned',
  returned: 'returned',
  spiking: 'spiking',
  persistent: 'steady',
};

interface Known {
  store: Store;
  server: Server;
  range: TimeRange;
  /** Those that overlap the range. */
  incidents: Incident[];
  mutes: Mute[];
}

/** Those of `rows` that occurred in the range, in the order of their incidents and then by level and count. */
export async function describeGroups(known: Known, rows: GroupRow[], only?: string): Promise<ErrorGroup[]> {
  const { store, server, range, incidents, mutes } = known;
  if (rows.length === 0) return [];
  const unitMs = range.until - range.since <= MINUTE_RANGE_MS ? MINUTE_MS : HOUR_MS;
  const counts = await readGroupCounts(store, server.id, range, unitMs, only ? [only] : []);
  const own = incidents.filter((incident) => groupOf(incident) && incident.memo?.trend !== 'steady');
  const ranked = [
    ...rankIncidents(own.filter(({ end }) => end === null)),
    ...rankIncidents(own.filter(({ end }) => end !== null)),
  ];
  const places = new Map(
    ranked.map((incident, index) => [incident, incident.severity === 'info' ? ranked.length : index]),
  );
  const incidentsOf = groupBy(
    sortByKeys(ranked, (incident) => [places.get(incident) ?? 0]),
    ({ subject }) => subject,
  );

  const groups = rows
    .filter(({ fingerprint }) => only || counts.has(fingerprint))
    .map((row) => {
      const [incident] = incidentsOf.get(row.fingerprint) ?? [];
      const muted = mutes.some(({ fingerprint }) => fingerprint === row.fingerprint);
      const group = toGroup(
        row,
        counts.get(row.fingerprint) ?? [],
        incident,
        known,
        stepFor(range, SERIES_POINTS, unitMs),
      );
      return { group: { ...group, muted }, place: incident ? (places.get(incident) ?? 0) : ranked.length + 1 };
    });
  return sortByKeys(groups, ({ group, place }) => [+group.muted, place, +(group.level === 'WARN'), -group.count]).map(
    ({ group }) => group,
  );
}

function toGroup(
  { fingerprint: id, title, rootCause, appFrame, source, isError, firstAt, lastAt, count: totalCount }: GroupRow,
  counts: Count[],
  incident: Incident | undefined,
  { range, server }: Known,
  stepMs: number,
): Omit<ErrorGroup, 'muted'> {
  const count = sum(counts.map((step) => step.count));
  const level = isError && (count === 0 || counts.some((step) => step.warnings < step.count)) ? 'ERROR' : 'WARN';
  const noun = level === 'ERROR' ? 'error' : 'warning';
  const isSteady = lastAt - firstAt >= RULES.errors.learningMs;
  const series = toSeries(
    range,
    stepMs,
    counts.map((step) => [step.at, step.count]),
    sum,
  );
  const from = Math.max(range.since, incident?.start ?? server.watchedSince ?? 0);
  const until = Math.min(range.until, incident?.end ?? Infinity);
  const during =
    incident && incident.start >= range.since && until >= incident.lastAt ? (incident.count ?? count) : count;
  const plain = isOverflowGroup(id)
    ? `The overflow of too many different ${noun}s to group`
    : `${isSteady ? 'Background' : 'Occasional'} ${noun}`;
  return {
    id,
    level,
    title,
    rootCause,
    appFrame,
    source,
    count,
    totalCount,
    firstSeen: firstAt,
    lastSeen: lastAt <= range.until ? lastAt : (counts.at(-1)?.at ?? lastAt),
    trend: TRENDS[String(incident?.memo?.trend)] ?? (isSteady ? 'steady' : 'unrated'),
    summary: incident?.summary ?? plain,
    perMinute: Math.min(during, count) / Math.max(1, (until - from) / MINUTE_MS),
    baselinePerMinute: Number(incident?.memo?.usual) || null,
    series: { ...series, values: series.values.map((value) => value ?? 0) },
  };
}

/** Also for a group that did not occur in the range, whose `count` is then 0. */
export async function errorGroupDetail(
  context: BackendContext,
  server: Server,
  groupId: string,
  range: TimeRange,
): Promise<ErrorGroupDetail | undefined> {
  const { store, now } = context;
  const rows = /^[\w-]+$/.test(groupId) ? await readGroups(store, server.id, groupId) : [];
  await catchUp(context, server).catch(() => {});
  const incidents = await readOverlapping(store, range, { serverId: server.id });
  const mutes = await readMutes(store.db, now(), server.id);
  const [group] = await describeGroups({ store, server, range, incidents, mutes }, rows, groupId);
  return group && { ...group, samples: await readGroupSamples(store, server.id, groupId, range) };
}
