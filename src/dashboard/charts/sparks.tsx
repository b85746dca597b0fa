import type { ComponentChildren, VNode } from 'preact';
import { formatDuration } from '../../common/format.js';
import { mean } from '../../common/numbers.js';
import type { Series } from '../../common/series.js';
import { formatTime } from '../time.js';
import { downsample, known, type SeriesValues } from './series.js';

/** The points of each run of values between gaps, in a box 100 high. */
function segments(percentages: SeriesValues): [number, number][][] {
  const all: [number, number][][] = [];
  for (const [index, value] of percentages.entries()) {
    if (value === null) continue;
    if ((percentages[index - 1] ?? null) === null) all.push([]);
    all.at(-1)?.push([index, 100 - Math.min(value, 100)]);
  }
  return all;
}

function Spark({ width, color, children }: { width: number; color: string; children: ComponentChildren }): VNode {
  return (
    <svg
      class="spark"
      viewBox={`0 0 ${width} 100`}
      preserveAspectRatio="none"
      style={{ color: `var(--${color})` }}
      aria-hidden="true"
    >
      <path class="floor" d={`M0 100H${width}`} />
      {children}
    </svg>
  );
}

/** A percentage over time. */
export function SparkLine({ series, color }: { series: Series; color: string }): VNode {
  const parts = segments(series.values);
  return (
    <Spark width={Math.max(series.values.length - 1, 1)} color={color}>
      <path class="area" d={parts.map((points) => `M${points.join(' ')}V100H${points[0]?.[0]}z`).join('')} />
      <path class="line" d={parts.map((points) => `M${points.join(' ')}h0`).join('')} />
    </Spark>
  );
}

/** Counts over time, scaled to their own peak. */
export function SparkBars({ series, color, bars = 30 }: { series: Series; color: string; bars?: number }): VNode {
  const { values } = downsample(series, bars);
  const peak = Math.max(...known(values));
  const shapes = values.map((value, index) =>
    value ? `M${index} 100v${-Math.max((value / peak) * 100, 6)}h.75V100z` : '',
  );
  return (
    <Spark width={values.length} color={color}>
      <path fill="currentColor" d={shapes.join('')} />
    </Spark>
  );
}

/** For each step, whether it is in a gap of over twice the usual time between checks. */
function unseenSteps({ values }: Series): boolean[] {
  const seen = [...values.keys()].filter((index) => values[index] !== null);
  const distances = seen.slice(1).map((index, order) => index - (seen[order] as number));
  const usual = distances.sort((a, b) => a - b)[Math.floor((distances.length - 1) / 2)] ?? 1;
  const unseen = values.map(() => false);
  let previous = -1;
  for (const index of [...seen, values.length]) {
    if (index - previous > 2 * usual) unseen.fill(true, previous + 1, index);
    previous = index;
  }
  return unseen;
}

/** Rounded down, so that 100% means no failure at all. */
const describeShare = (share: number): string => `${Math.floor(share * 1000) / 10}% up`;

/** Never "100% up" if a part went unseen, by the series or by `knownUnseenMs`. */
export function describeUptime(series: Series, knownUnseenMs: number = 0): string {
  const shares = known(series.values);
  if (shares.length === 0) return 'no checks';
  const share = mean(shares);
  const unseenMs = Math.max(knownUnseenMs, unseenSteps(series).filter(Boolean).length * series.stepMs);
  if (unseenMs === 0) return describeShare(share);
  return `${share === 1 ? 'up when seen' : describeShare(share)}, ${formatDuration(unseenMs)} unseen`;
}

function stripClass(share: number | null, hasGap: boolean): string {
  if (share === null) return '';
  if (share === 1) return hasGap ? 'partly-seen' : 'up';
  return share === 0 ? 'failed' : 'partly';
}

export function HealthStrip({ series }: { series: Series }): VNode {
  const { start, stepMs, values } = downsample(series, 30);
  const gaps = downsample({ ...series, values: unseenSteps(series).map(Number) }, 30).values;
  return (
    <div class="strip" role="img" aria-label="Health checks over time">
      {values.map((share, index) => {
        const state = share === null ? 'no checks' : `${describeShare(share)}${gaps[index] ? ' when seen' : ''}`;
        const title = `${formatTime(start + index * stepMs, false)}: ${state}`;
        return <i key={index} class={stripClass(share, Boolean(gaps[index]))} title={title} />;
      })}
    </div>
  );
}
