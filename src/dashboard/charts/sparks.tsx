import type { ComponentChildren, VNode } from 'preact';
import type { Series } from '../../backend/diagnosis/types.js';
import { mean } from '../../common/numbers.js';
import { formatTime } from '../time.js';
import { coarsen, known, type Values } from './series.js';

/** The points of each stretch between gaps, in a box 100 high. */
function stretches(percentages: Values): [number, number][][] {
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
  const parts = stretches(series.values);
  return (
    <Spark width={Math.max(series.values.length - 1, 1)} color={color}>
      <path class="area" d={parts.map((points) => `M${points.join(' ')}V100H${points[0]?.[0]}z`).join('')} />
      <path class="line" d={parts.map((points) => `M${points.join(' ')}h0`).join('')} />
    </Spark>
  );
}

/** Counts over time, scaled to their own peak. */
export function SparkBars({ series, color, bars = 30 }: { series: Series; color: string; bars?: number }): VNode {
  const { values } = coarsen(series, bars);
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

export function describeUptime(values: Values): string {
  const shares = known(values);
  // Rounded down, so that 100% means no failure at all.
  return shares.length > 0 ? `${Math.floor(mean(shares) * 1000) / 10}% up` : 'no checks';
}

function stripClass(share: number | null): string {
  if (share === null) return '';
  if (share === 1) return 'up';
  return share === 0 ? 'failed' : 'partly';
}

export function HealthStrip({ series }: { series: Series }): VNode {
  const { start, stepMs, values } = coarsen(series, 30);
  return (
    <div class="strip" role="img" aria-label={`Health: ${describeUptime(series.values)}`}>
      {values.map((share, index) => (
        <i
          key={index}
          class={stripClass(share)}
          title={`${formatTime(start + index * stepMs, false)}: ${describeUptime([share])}`}
        />
      ))}
    </div>
  );
}
