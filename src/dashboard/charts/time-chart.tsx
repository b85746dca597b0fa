import { createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Series } from '../../common/series.js';
import type { TimeRange } from '../../common/time.js';
import { useTheme } from '../theme.js';
import { formatTime } from '../time.js';
import { Card } from '../ui/card.js';
import {
  type Annotations,
  type ChartLine,
  type ChartScale,
  type Deploy,
  plotData,
  plotOptions,
} from './plot-options.js';
import { current, known } from './series.js';

/** What all charts of a page share. */
interface Shared {
  /** The end of the page's range. */
  until: number;
  deploys: Deploy[];
  /** When the forwarder was silent. */
  unseen: TimeRange[];
  onZoom(range: TimeRange): void;
}

export const ChartContext = createContext<Shared>({ until: 0, deploys: [], unseen: [], onZoom(): void {} });

/** Turns a 0 into a gap where the forwarder was silent, since no event could have arrived then. */
function withGaps(series: Series, unseen: TimeRange[]): Series {
  const isUnseen = (start: number): boolean =>
    unseen.some(({ since, until }) => since <= start && start + series.stepMs <= until);
  const values = series.values.map((value, step) =>
    value === 0 && isUnseen(series.start + step * series.stepMs) ? null : value,
  );
  return { ...series, values };
}

interface TimeChartProps {
  title: string;
  lines: ChartLine[];
  scale: ChartScale;
  /** The steps in which a health check failed, by index. */
  failing?: number[];
  /** The legend's label for the `failing` steps. */
  note?: string;
}

/** The legend shows the values under the cursor, which all charts share, or else the newest. */
export function TimeChart({ title, lines: allLines, scale, failing = [], note }: TimeChartProps): VNode {
  const { until: pageUntil, deploys, unseen, onZoom } = useContext(ChartContext);
  const lines = allLines
    .map((line) => ({ ...line, series: withGaps(line.series, unseen) }))
    .filter(({ series }) => known(series.values).length > 0);
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const axis = lines[0]?.series;
  const startOf = (step: number): number => (axis ? axis.start + step * axis.stepMs : 0);
  const steps = axis?.values.length ?? 0;
  // A chart with a request of its own can be a few seconds newer or older than the page.
  const until = Math.min(Math.max(pageUntil, startOf(steps - 1) + 1000), startOf(steps));
  const annotations: Annotations = {
    range: { since: startOf(0), until },
    shaded: failing.map((step) => ({ since: startOf(step), until: startOf(step + 1) })),
    deploys,
  };
  const latest = useRef({ annotations, onZoom });
  latest.current = { annotations, onZoom };
  const [cursor, setCursor] = useState<number | undefined>(undefined);
  const theme = useTheme();

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const size = (): { width: number; height: number } => ({
      width: element.clientWidth,
      height: element.clientHeight,
    });
    const options = plotOptions(lines, scale, {
      annotations: () => latest.current.annotations,
      onCursor: setCursor,
      onZoom: (range) => latest.current.onZoom(range),
    });
    const created = new uPlot({ ...options, ...size() }, plotData(lines, until), element);
    const resizing = new ResizeObserver(() => created.setSize(size()));
    resizing.observe(element);
    plot.current = created;
    return () => {
      resizing.disconnect();
      created.destroy();
      plot.current = undefined;
    };
  }, [theme, scale, lines.map(({ color }) => color).join()]);
  useLayoutEffect(() => plot.current?.setData(plotData(lines, until)), [allLines]);

  const legend = (
    <p class="row legend">
      {axis && cursor !== undefined && <span>{formatTime(startOf(cursor), axis.stepMs < 60_000)}</span>}
      {lines.map(({ label, color, series }) => {
        const value = cursor === undefined ? current(series) : series.values[cursor];
        return (
          <span key={label}>
            <i style={{ background: `var(--${color})` }} />
            {label} <b>{typeof value === 'number' ? scale.format(value) : '–'}</b>
          </span>
        );
      })}
      {note && failing.length > 0 && (
        <span>
          <i class="failing" />
          {note}
        </span>
      )}
    </p>
  );
  const peaks = lines.map(({ label, series }) => `${label} at ${scale.format(Math.max(...known(series.values)))}`);
  const marks = deploys.map(({ at, label }) => `. Deploy at ${formatTime(at)}: ${label}`).join('');
  return (
    <Card title={title} aside={legend}>
      {axis ? (
        <div class="plot" ref={box} role="img" aria-label={`Peaks: ${peaks.join(', ')}${marks}`} />
      ) : (
        <p class="plot muted">No data in this range</p>
      )}
    </Card>
  );
}
