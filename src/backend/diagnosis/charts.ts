import { groupBy } from '../../common/group-by.js';
import { floorTo, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { readCheckSteps } from '../store/evidence/health.js';
import { type LogVolume, readLogVolume } from '../store/evidence/logs.js';
import { readDisks, readUsage } from '../store/evidence/usage.js';
import { stepFor, toSeries, wholeMinutes } from './grid.js';
import { findPatient } from './patient.js';
import type { Series, ServerCharts, TimeRange } from './types.js';

const POINTS = 160;
/** A rate is taken over at least this long, so that one early event does not look like a spike. */
const MIN_RATE_MS = 15_000;

export async function serverCharts(
  context: BackendContext,
  serverName: string,
  range: TimeRange,
): Promise<ServerCharts> {
  const { samples, logs } = await findPatient(context, serverName);
  const stepMs = stepFor(range, POINTS);
  const usage = await readUsage(samples, range, stepMs);
  const disks = await readDisks(samples, range, stepMs);
  const checks = await readCheckSteps(samples, range, stepMs);
  const volume = await readLogVolume(logs, wholeMinutes(range), stepMs);

  const chart = <Step extends { lastAt: number } | { start: number }>(
    steps: Step[],
    valueIn: (step: Step) => number | null,
  ): Series =>
    toSeries(
      range,
      stepMs,
      steps.map((step) => ['start' in step ? step.start : step.lastAt, valueIn(step)]),
    );
  const aliveAt = [...usage.map(({ lastAt }) => lastAt), ...checks.map(({ start }) => start)];
  const perMinute = (key: LogCount): Series => logRate(range, stepMs, volume, key, aliveAt);
  return {
    usage: [...groupBy(usage, ({ scope }) => scope)].map(([scope, steps]) => ({
      scope,
      cpu: chart(steps, ({ cpu }) => cpu),
      memory: chart(steps, ({ memory }) => memory),
      memoryBytes: chart(steps, ({ usedBytes }) => usedBytes),
    })),
    disks: [...groupBy(disks, ({ mount }) => mount)].map(([mount, steps]) => ({
      mount,
      used: chart(steps, ({ usedBytes, totalBytes }) => (100 * usedBytes) / totalBytes),
    })),
    probes: [...groupBy(checks, ({ name }) => name)].map(([name, steps]) => ({
      name,
      up: chart(steps, ({ passed, checks }) => passed / checks),
      latencyMs: chart(steps, ({ latencyMs }) => latencyMs),
    })),
    logs: { total: perMinute('total'), warnings: perMinute('warnings'), errors: perMinute('errors') },
  };
}

type LogCount = 'total' | 'warnings' | 'errors';

/** Events a minute. A step with no events is 0 where something else shows that the forwarder ran, else a gap. */
export function logRate(
  range: TimeRange,
  stepMs: number,
  volume: LogVolume[],
  key: LogCount,
  aliveAt: number[],
): Series {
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

  // A step that has only just begun makes up its time from the one before, or the rate would drop at every step.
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
