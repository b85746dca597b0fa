import { formatDuration } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { sum } from '../../../common/numbers.js';
import type { CheckStep } from '../../store/evidence/health.js';
import { ONGOING_MS, PRESSURE_SAMPLES } from '../thresholds.js';
import { type Clue, Standing } from './clue.js';

const SLOW_MS = 500;
const SLOW_FACTOR = 5;

/** For each probe whose latest passing checks took far longer than its earlier ones. */
export function latencyClues(steps: CheckStep[], stepMs: number, until: number): Clue[] {
  const passing = steps.flatMap(({ latencyMs, ...step }) => (latencyMs === null ? [] : [{ ...step, latencyMs }]));
  return [...groupBy(passing, ({ name }) => name)].flatMap(([name, own]): Clue[] => {
    // The lower quartile, which stays the usual figure while up to three quarters of the range are slow.
    const usual = quantile(own, 0.25);
    const slow = own.slice(
      own.findLastIndex(({ latencyMs }) => latencyMs < Math.max(SLOW_MS, SLOW_FACTOR * usual)) + 1,
    );
    const [first] = slow;
    if (!first || slow.length < 2 || sum(slow.map(({ passed }) => passed)) < PRESSURE_SAMPLES) return [];
    const end = (slow.at(-1) ?? first).start + stepMs;
    const latency = quantile(slow, 0.5);
    const took = latency < 10_000 ? `${Math.round(latency)} ms` : formatDuration(latency);
    return [
      {
        kind: 'latency',
        severity: 'warning',
        standing: Standing.aside,
        at: first.start,
        endedAt: until - end > ONGOING_MS ? end : null,
        summary: `Health check latency rose to ${took} from its usual ${formatDuration(usual)}`,
        evidence: [`probe: ${name}`],
        timeline: [{ at: first.start, summary: 'Health checks slow down' }],
        keywords: 'slow latency response 지연 응답',
      },
    ];
  });
}

function quantile(steps: { latencyMs: number }[], share: number): number {
  return steps.map(({ latencyMs }) => latencyMs).sort((a, b) => a - b)[Math.floor(steps.length * share)] ?? 0;
}
