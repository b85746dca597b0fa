import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { TimeRange } from '../../backend/diagnosis/types.js';
import { useTheme } from '../theme.js';
import { formatTime } from '../time.js';
import { Card } from '../ui/card.js';
import { type Line, plotData, plotOptions, type Scale } from './plot-options.js';
import { current, known } from './series.js';

interface TimeChartProps {
  title: string;
  lines: Line[];
  scale: Scale;
  /** The steps in which a health check failed, by index. */
  failing: number[];
  /** Explains them in this chart's legend. */
  note?: string;
  onZoom(range: TimeRange): void;
}

/** The legend shows the values under the cursor, which all charts share, or else the newest. */
export function TimeChart({ title, lines: allLines, scale, failing, note, onZoom }: TimeChartProps): VNode {
  const lines = allLines.filter(({ series }) => known(series.values).length > 0);
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const latest = useRef({ failing, onZoom });
  latest.current = { failing, onZoom };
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
      shaded: () => latest.current.failing,
      onCursor: setCursor,
      onZoom: (range) => latest.current.onZoom(range),
    });
    const created = new uPlot({ ...options, ...size() }, plotData(lines), element);
    const resizing = new ResizeObserver(() => created.setSize(size()));
    resizing.observe(element);
    plot.current = created;
    return () => {
      resizing.disconnect();
      created.destroy();
      plot.current = undefined;
    };
  }, [theme, scale, lines.map(({ color }) => color).join()]);
  useLayoutEffect(() => plot.current?.setData(plotData(lines)), [allLines]);

  const axis = lines[0]?.series;
  const legend = (
    <p class="row legend">
      {axis && cursor !== undefined && (
        <span>{formatTime(axis.start + cursor * axis.stepMs, axis.stepMs < 60_000)}</span>
      )}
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
  return (
    <Card title={title} aside={legend}>
      {axis ? (
        <div class="plot" ref={box} role="img" aria-label={`Peaks: ${peaks.join(', ')}`} />
      ) : (
        <p class="plot muted">No data in this range</p>
      )}
    </Card>
  );
}
