import { groupBy } from '../../common/group-by.js';
import type { Series } from '../../common/series.js';
import { stepFor, toSeries } from '../../common/series.js';
import { floorTo, HOUR_MS, MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { MetricScope } from '../../protocol/wire.js';
import type { ServerStatus } from '../diagnosis/types.js';
import { readCheckSteps } from '../store/evidence/health.js';
import { type LogVolume, readLogTotals, readLogVolume } from '../store/evidence/logs.js';
import { wholeMinutes } from '../store/evidence/range.js';
import { readUsageSteps, type UsageStep } from '../store/evidence/usage.js';
import type { Store } from '../store/store.js';
import type { ServerCharts, ServerSummary } from './types.js';

const POINTS = 160;

/** A rate is taken over at least this long, so that four errors are never drawn as sixteen a minute. */
const MIN_RATE_MS = MINUTE_MS;

export async function serverCharts(store: Store, serverId: number, range: TimeRange): Promise<ServerCharts> {
  const stepMs = stepFor(range, POINTS);
  const usage = await readUsageSteps(store, serverId, range, stepMs);
  const checks = await readCheckSteps(store, serverId, range, stepMs);
  const volume = await readLogVolume(store, serverId, range, stepMs);

  const chart = <Step extends { start: number }>(steps: Step[], valueIn: (step: Step) => number | null): Series =>
    toSeries(
      range,
      stepMs,
      steps.map((step) => [step.start, valueIn(step)]),
    );
  const percentOf = (steps: UsageStep[], wanted: UsageStep['resource']): Series =>
    chart(steps, ({ resource, unit, value }) => (resource === wanted && unit === 'percent' ? value : null));
  const byGauge = (isDisk: boolean): [string, UsageStep[]][] => [
    ...groupBy(
      usage.filter(({ resource }) => (resource === 'disk') === isDisk),
      ({ of }) => of,
    ),
  ];
  const aliveAt = [...usage, ...checks].map(({ start }) => start);
  const perMinute = (key: LogCount): Series => logRate(range, stepMs, volume, key, aliveAt);
  return {
    usage: byGauge(false).map(([scope, steps]) => ({
      scope: scope as MetricScope,
      cpu: percentOf(steps, 'cpu'),
      memory: percentOf(steps, 'memory'),
      memoryBytes: chart(steps, ({ usedBytes }) => usedBytes),
    })),
    disks: byGauge(true).map(([mount, steps]) => ({ mount, used: percentOf(steps, 'disk') })),
    probes: [...groupBy(checks, ({ name }) => name)].map(([name, steps]) => ({
      name,
      up: chart(steps, ({ passed, checks }) => passed / checks),
      latencyMs: chart(steps, ({ latencyMs }) => latencyMs),
    })),
    logs: { total: perMinute('total'), warnings: perMinute('warnings'), errors: perMinute('errors') },
  };
}

export type Sparklines = Omit<ServerSummary, keyof ServerStatus>;

/** The last hour, for the list of servers. */
export async function readSparklines(store: Store, serverId: number, now: number): Promise<Sparklines> {
  const range = { since: now - HOUR_MS, until: now };
  const { usage, probes, logs } = await serverCharts(store, serverId, range);
  const none = toSeries(range, logs.errors.stepMs, []);
  const own = (resource: 'cpu' | 'memory'): Series => {
    const known = usage.filter((scope) => scope[resource].values.some((value) => value !== null));
    return (known.find(({ scope }) => scope !== 'host') ?? known[0])?.[resource] ?? none;
  };
  const worst = none.values.map((_, index) => {
    const shares = probes.flatMap(({ up }) => up.values[index] ?? []);
    return shares.length > 0 ? Math.min(...shares) : null;
  });
  const { errors } = await readLogTotals(store, serverId, range);
  return {
    health: { ...none, values: worst },
    cpu: own('cpu'),
    memory: own('memory'),
    errorsPerMinute: logs.errors,
    errors,
  };
}

type LogCount = 'total' | 'warnings' | 'errors';

/** Events a minute. A step with no events is 0 where something else shows that the forwarder ran, else a gap. */
function logRate(range: TimeRange, stepMs: number, volume: LogVolume[], key: LogCount, aliveAt: number[]): Series {
  // The first and last steps are only partly in the range, and a range in the past takes in all of its last minute.
  const lengthOf = ({ start, lastAt }: LogVolume): number => {
    const end = Math.min(start + stepMs, Math.max(range.until, lastAt));
    return end - Math.max(start, wholeMinutes(range).since);
  };
  const points: [number, number][] = [
    ...aliveAt.map((at): [number, number] => [at, 0]),
    ...volume.map((step): [number, number] => [
      step.start,
      (step[key] * MINUTE_MS) / Math.max(lengthOf(step), MIN_RATE_MS),
    ]),
  ];
  const series = toSeries(range, stepMs, points, (values) => Math.max(...values));

  // The newest step may cover less than a minute. Fill the rest at the previous step's rate, or the chart would dip at
  // the start of every step.
  const { values } = series;
  const [before, last] = [values.at(-2), values.at(-1)];
  const start = floorTo(range.until, stepMs);
  const newest = volume.at(-1);
  const coveredMs = newest?.start === start ? lengthOf(newest) : range.until - start;
  if (before && typeof last === 'number' && coveredMs < MIN_RATE_MS) {
    values[values.length - 1] = last + before * (1 - coveredMs / MIN_RATE_MS);
  }
  return series;
}
