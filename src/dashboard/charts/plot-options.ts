import type uPlot from 'uplot';
import type { Series, TimeRange } from '../../backend/diagnosis/types.js';
import { themeColor } from '../theme.js';
import { formatClock, formatDay } from '../time.js';

export interface Line {
  label: string;
  /** The name of a colour variable. */
  color: string;
  series: Series;
}

export interface Scale {
  format(value: number): string;
  /** The axis reaches at least this high. */
  atLeast: number;
}

interface Listeners {
  /** The steps to shade, by index. */
  shaded(): number[];
  onCursor(index: number | undefined): void;
  onZoom(range: TimeRange): void;
}

function timeTick(time: number, stepMs: number): string {
  return formatClock(time, true) === '00:00:00' ? formatDay(time) : formatClock(time, stepMs < 60_000);
}

/** A value between two gaps has no line through it, so it gets a dot. */
function lonePoints(plot: uPlot, seriesIndex: number): number[] {
  const values = plot.data[seriesIndex] as Series['values'];
  const missing = (index: number): boolean => (values[index] ?? null) === null;
  return [...values.keys()].filter((index) => !missing(index) && missing(index - 1) && missing(index + 1));
}

function lineStyle({ color }: Line): uPlot.Series {
  const stroke = themeColor(color);
  const fill = stroke.replace('rgb(', 'rgba(').replace(')', ', 0.1)');
  return { stroke, fill, width: 1.5, points: { show: false, filter: lonePoints, size: 5, fill: stroke } };
}

function shadeSteps({ ctx, bbox, data: [times] }: uPlot, steps: number[], color: string): void {
  const width = bbox.width / Math.max(times.length - 1, 1);
  const edge = (step: number): number => Math.round(bbox.left + Math.min(Math.max(step * width, 0), bbox.width));
  ctx.save();
  ctx.fillStyle = color;
  for (const step of steps) ctx.fillRect(edge(step - 0.5), bbox.top, edge(step + 0.5) - edge(step - 0.5), bbox.height);
  ctx.restore();
}

function zoomToSelection(plot: uPlot, onZoom: Listeners['onZoom']): void {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  const timeAt = (x: number): number => Math.round(plot.posToVal(x, 'x'));
  // The other charts mirror the selection, but have no event of their own.
  if (width > 0 && plot.cursor.event) onZoom({ since: timeAt(left), until: timeAt(left + width) });
}

export function plotOptions(
  lines: Line[],
  scale: Scale,
  listeners: Listeners,
): Omit<uPlot.Options, 'width' | 'height'> {
  const axis = { stroke: themeColor('muted'), font: '11px system-ui, sans-serif', ticks: { show: false }, gap: 6 };
  const shade = themeColor('failing');
  return {
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: 'time' }, drag: { setScale: false, dist: 8 }, points: { size: 7 } },
    scales: { y: { range: (_plot, _min, max) => [0, max > scale.atLeast ? max * 1.1 : scale.atLeast] } },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((time) => timeTick(time, step)),
      },
      {
        ...axis,
        size: 58,
        space: 26,
        grid: { stroke: themeColor('line'), width: 1 },
        values: (_plot, ticks) => ticks.map(scale.format),
      },
    ],
    series: [{}, ...lines.map(lineStyle)],
    hooks: {
      drawAxes: [(plot) => shadeSteps(plot, listeners.shaded(), shade)],
      setCursor: [(plot) => listeners.onCursor(plot.cursor.idx ?? undefined)],
      setSelect: [(plot) => zoomToSelection(plot, listeners.onZoom)],
    },
  };
}

export function plotData(lines: Line[]): uPlot.AlignedData {
  const { start = 0, stepMs = 0, values = [] } = lines[0]?.series ?? {};
  return [values.map((_, index) => start + index * stepMs), ...lines.map(({ series }) => series.values)];
}
