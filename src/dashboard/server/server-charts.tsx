import type { VNode } from 'preact';
import type { ServerCharts } from '../../backend/dashboard/types.js';
import { formatLatency } from '../../backend/requests/wording.js';
import { formatBytes } from '../../common/format.js';
import type { Series } from '../../common/series.js';
import type { ChartLine, ChartScale } from '../charts/plot-options.js';
import { formatCompact, formatPercent, known } from '../charts/series.js';
import { TimeChart } from '../charts/time-chart.js';

const PERCENT: ChartScale = { format: formatPercent, atLeast: 100 };
const BYTES: ChartScale = { format: formatBytes, atLeast: 1024 };
export const RATE: ChartScale = { format: formatCompact, atLeast: 4 };
export const LATENCY: ChartScale = { format: formatLatency, atLeast: 20 };

function linesOf<T>(items: T[], pick: (item: T) => [string, Series]): ChartLine[] {
  return items.map(pick).map(([label, series], index) => ({ label, series, color: `series-${index % 4}` }));
}

export function ServerChartGrid({ charts }: { charts: ServerCharts }): VNode {
  const { usage, disks, probes, logs } = charts;
  // Memory with no known maximum has no percentage.
  const inBytes = usage.some(
    ({ memory, memoryBytes }) => known(memory.values).length === 0 && known(memoryBytes.values).length > 0,
  );
  const errorLines = [
    { label: 'warnings', color: 'degraded-fill', series: logs.warnings },
    { label: 'errors', color: 'down-fill', series: logs.errors },
  ];
  const all: [string, ChartScale, ChartLine[]][] = [
    ['Errors a minute', RATE, errorLines],
    ['Latency', LATENCY, linesOf(probes, ({ name, latencyMs }) => [name || 'health', latencyMs])],
    ['CPU', PERCENT, linesOf(usage, ({ scope, cpu }) => [scope, cpu])],
    ['Memory', inBytes ? BYTES : PERCENT, linesOf(usage, (of) => [of.scope, inBytes ? of.memoryBytes : of.memory])],
    ['Disk', PERCENT, linesOf(disks, ({ mount, used }) => [mount, used])],
  ];
  const failing = [...logs.total.values.keys()].filter((step) => probes.some(({ up }) => (up.values[step] ?? 1) < 1));
  return (
    <div class="charts">
      {all.map(([title, scale, lines]) => (
        <TimeChart
          key={title}
          title={title}
          scale={scale}
          lines={lines}
          failing={failing}
          note={scale === LATENCY ? 'checks failing' : undefined}
        />
      ))}
    </div>
  );
}
