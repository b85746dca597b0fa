import type uPlot from 'uplot';
import type { Series } from '../../common/series.js';
import type { TimeRange } from '../../common/time.js';
import { MINUTE_MS } from '../../common/time.js';
import { themeColor } from '../theme.js';
import { formatClock, formatDay } from '../time.js';

export interface ChartLine {
  label: string;
  /** The name of a colour variable. */
  color: string;
  series: Series;
}

export interface ChartScale {
  format(value: number): string;
  /** The axis reaches at least this high. */
  atLeast: number;
}

export interface Deploy {
  at: number;
  /** Both versions. */
  label: string;
}

/** What a chart shows besides its lines. */
export interface Annotations {
  range: TimeRange;
  shaded: TimeRange[];
  deploys: Deploy[];
}

interface Listeners {
  annotations(): Annotations;
  onCursor(index: number | undefined): void;
  onZoom(range: TimeRange): void;
}

/** In CSS pixels. A shorter drag is a click or a tap. */
const MIN_DRAG = 8;

function timeTick(time: number, stepMs: number): string {
  return formatClock(time, true) === '00:00:00' ? formatDay(time) : formatClock(time, stepMs < 60_000);
}

/** A value between two gaps has no line through it, so it gets a dot. */
function lonePoints(plot: uPlot, seriesIndex: number): number[] {
  const values = plot.data[seriesIndex] as Series['values'];
  const missing = (index: number): boolean => (values[index] ?? null) === null;
  return [...values.keys()].filter((index) => !missing(index) && missing(index - 1) && missing(index + 1));
}

function lineStyle({ color }: ChartLine): uPlot.Series {
  const stroke = themeColor(color);
  const fill = stroke.replace('rgb(', 'rgba(').replace(')', ', 0.1)');
  return { stroke, fill, width: 1.5, points: { show: false, filter: lonePoints, size: 5, fill: stroke } };
}

function shade(plot: uPlot, ranges: TimeRange[], color: string): void {
  const { ctx, bbox } = plot;
  const edge = (time: number): number => Math.round(Math.min(plot.valToPos(time, 'x', true), bbox.left + bbox.width));
  ctx.save();
  ctx.fillStyle = color;
  for (const { since, until } of ranges) ctx.fillRect(edge(since), bbox.top, edge(until) - edge(since), bbox.height);
  ctx.restore();
}

/** A dashed line for each. Where labels would overlap, the later deploy keeps its own. */
function markDeploys(plot: uPlot, deploys: Deploy[], colors: { deploy: string; paper: string }): void {
  const { ctx, bbox } = plot;
  const pixel = devicePixelRatio;
  ctx.save();
  Object.assign(ctx, { font: `${11 * pixel}px system-ui, sans-serif`, textAlign: 'left', textBaseline: 'top' });
  let takenFrom = Infinity;
  for (const { at, label } of deploys.toSorted((a, b) => b.at - a.at)) {
    const x = Math.round(plot.valToPos(at, 'x', true));
    if (x < bbox.left) continue;
    ctx.fillStyle = colors.deploy;
    for (let y = 0; y < bbox.height; y += 6 * pixel) ctx.fillRect(x, bbox.top + y, pixel, 3 * pixel);
    const width = Math.min(ctx.measureText(label).width, bbox.width);
    // On the left if it fits, since what a deploy broke is on the right.
    const before = x - width - 4 * pixel;
    const left = before >= bbox.left ? before : Math.min(x + 4 * pixel, bbox.left + bbox.width - width);
    if (left + width > takenFrom) continue;
    takenFrom = Math.min(left, x) - 4 * pixel;
    ctx.fillStyle = colors.paper;
    ctx.fillRect(left - pixel, bbox.top - pixel, width + 2 * pixel, 13 * pixel);
    ctx.fillStyle = colors.deploy;
    ctx.fillText(label, left, bbox.top, width);
  }
  ctx.restore();
}

const clearSelection = (plot: uPlot): void => plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);

function zoomToSelection(plot: uPlot, onZoom: Listeners['onZoom']): void {
  const { left, width } = plot.select;
  clearSelection(plot);
  const timeAt = (x: number): number => Math.round(plot.posToVal(x, 'x'));
  if (width >= MIN_DRAG) onZoom({ since: timeAt(left), until: timeAt(left + width) });
}

/** uPlot listens to the mouse only. A finger that moves up or down scrolls, and the browser then cancels it here. */
function selectByTouch(plot: uPlot, onZoom: Listeners['onZoom']): void {
  const { over } = plot;
  const xOf = ({ clientX }: PointerEvent): number =>
    Math.min(Math.max(clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
  let from = 0;
  const handlers: Record<string, (event: PointerEvent) => void> = {
    pointerdown: (event) => {
      from = xOf(event);
    },
    pointermove: (event) => {
      const [left, width] = [Math.min(from, xOf(event)), Math.abs(xOf(event) - from)];
      plot.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
    },
    pointerup: () => zoomToSelection(plot, onZoom),
    pointercancel: () => clearSelection(plot),
  };
  for (const [type, handle] of Object.entries(handlers)) {
    over.addEventListener(type as 'pointerup', (event) => event.pointerType === 'touch' && handle(event));
  }
}

export function plotOptions(
  lines: ChartLine[],
  scale: ChartScale,
  listeners: Listeners,
): Omit<uPlot.Options, 'width' | 'height'> {
  const axis = { stroke: themeColor('muted'), font: '11px system-ui, sans-serif', ticks: { show: false }, gap: 6 };
  const colors = { shade: themeColor('failing'), deploy: themeColor('accent'), paper: themeColor('surface') };
  return {
    ms: 1,
    padding: [8, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: 'time' }, drag: { setScale: false, dist: MIN_DRAG }, points: { size: 7 } },
    scales: {
      x: { range: () => [listeners.annotations().range.since, listeners.annotations().range.until] },
      y: { range: (_plot, _min, max) => [0, max > scale.atLeast ? max * 1.1 : scale.atLeast] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        // Ticks with seconds are wider.
        space: (_plot, _axis, since, until) => (until - since < 5 * MINUTE_MS ? 60 : 44),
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
      drawAxes: [(plot) => shade(plot, listeners.annotations().shaded, colors.shade)],
      draw: [(plot) => markDeploys(plot, listeners.annotations().deploys, colors)],
      ready: [(plot) => selectByTouch(plot, listeners.onZoom)],
      setCursor: [(plot) => listeners.onCursor(plot.cursor.idx ?? undefined)],
      // The other charts mirror the selection, but have no event of their own.
      setSelect: [(plot) => (plot.cursor.event ? zoomToSelection(plot, listeners.onZoom) : clearSelection(plot))],
    },
  };
}

/** Each value stands in the middle of its step, or of as much of the last one as has passed. */
export function plotData(lines: ChartLine[], until: number): uPlot.AlignedData {
  const { start = 0, stepMs = 0, values = [] } = lines[0]?.series ?? {};
  const middleOf = (stepStart: number): number => (stepStart + Math.min(stepStart + stepMs, until)) / 2;
  return [values.map((_, index) => middleOf(start + index * stepMs)), ...lines.map(({ series }) => series.values)];
}
