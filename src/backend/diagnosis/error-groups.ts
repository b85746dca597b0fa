import { sum } from '../../common/numbers.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { LEVELS } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { type GroupRow, readGroupCounts, readGroupSamples, readGroups } from '../store/evidence/groups.js';
import { readCoverage } from './coverage.js';
import { MINUTE_RANGE_MS, stepFor, toSeries, wholeMinutes } from './grid.js';
import { rankGroups } from './group-ranking.js';
import { findPatient, type Patient } from './patient.js';
import type { Bin } from './spikes.js';
import { BASELINE_MS, discountOneOffs, rateGroup } from './trend.js';
import type { ErrorGroup, ErrorGroupDetail, TimeRange } from './types.js';

const SERIES_POINTS = 60;

/** Also for a group that did not occur in the range, whose `count` is then 0. */
export async function errorGroupDetail(
  context: BackendContext,
  serverName: string,
  groupId: string,
  range: TimeRange,
): Promise<ErrorGroupDetail> {
  const patient = await findPatient(context, serverName);
  const rows = /^[\w-]+$/.test(groupId) ? await readGroups(patient.logs, range.since, groupId) : [];
  const [group] = await rateGroups(patient, rows, range);
  if (!group)
    throw new ApiError(404, `${serverName} has no error group with this id. Its list of groups gives the ids.`);
  return { ...group, samples: await readGroupSamples(patient.logs, groupId, wholeMinutes(range)) };
}

/** Those of `rows` that occurred in the range, most telling first. */
export async function groupsInRange(patient: Patient, rows: GroupRow[], range: TimeRange): Promise<ErrorGroup[]> {
  const spanning = rows.filter(({ firstAt, lastAt }) => lastAt >= range.since && firstAt <= range.until);
  const occurred = (await rateGroups(patient, spanning, range)).filter(({ count }) => count > 0);
  return rankGroups(discountOneOffs(occurred), range);
}

async function rateGroups(patient: Patient, rows: GroupRow[], range: TimeRange): Promise<ErrorGroup[]> {
  if (rows.length === 0) return [];
  const { logs } = patient;
  const { since, until } = range;
  const byMinute = until - since <= MINUTE_RANGE_MS;
  const wholeHour = (time: number): number => floorTo(time - logs.shiftMs, HOUR_MS) + logs.shiftMs;
  const baselineSince = wholeHour(since - BASELINE_MS);
  // Minutes reach back past the range, since hours cannot tell an hourly burst from a steady trickle.
  const minutesSince = wholeHour((byMinute ? since : until - HOUR_MS) - HOUR_MS);
  const only = rows.length === 1 ? rows[0]?.fingerprint : undefined;
  const hours = await readGroupCounts(logs, 'hour', { since: baselineSince, until: minutesSince - 1 }, only);
  const minutes = await readGroupCounts(logs, 'minute', { since: minutesSince, until }, only);
  const watched = await readCoverage(patient, { since: baselineSince, until });
  const stepMs = stepFor(range, SERIES_POINTS, byMinute ? MINUTE_MS : HOUR_MS);

  return rows.map(({ fingerprint: id, title, rootCause, appFrame, source, ...row }) => {
    const firstSeen = row.firstAt;
    const bins = [...toBins(hours.get(id), HOUR_MS, firstSeen), ...toBins(minutes.get(id), MINUTE_MS, firstSeen)];
    const inRange = bins.filter(({ end }) => end > since);
    const lastSeen = row.lastAt <= until ? row.lastAt : Math.min(inRange.at(-1)?.end ?? row.lastAt, until);
    const series = toSeries(
      range,
      stepMs,
      inRange.map(({ start, count }) => [Math.max(start, since), count]),
      sum,
    );
    return {
      id,
      level: LEVELS[row.severity] === 'ERROR' ? 'ERROR' : 'WARN',
      ...{ title, rootCause, appFrame, source, firstSeen, lastSeen },
      muted: patient.muted.has(id),
      count: sum(inRange.map(({ count }) => count)),
      totalCount: row.count,
      ...rateGroup({ firstSeen, lastSeen, hasTrace: rootCause !== null, bins }, watched, range),
      series: { ...series, values: series.values.map((count) => count ?? 0) },
    };
  });
}

/** The first begins with the group, or else its part of an hour would pass for a low rate before a spike. */
function toBins(counts: Map<number, number> | undefined, spanMs: number, firstSeen: number): Bin[] {
  return [...(counts ?? [])]
    .map(([start, count]) => ({
      start: firstSeen < start + spanMs ? Math.max(start, firstSeen) : start,
      end: start + spanMs,
      count,
    }))
    .sort((a, b) => a.start - b.start);
}
