/**
 * The requests of one route in one minute or hour, counted by duration and status. Two numbers make a cell:
 * `bucket << 25 | status - 100 << 16 | first << 8 | last`, and its count. `first` and `last` tell when its first and
 * last request came, in sixtieths of the period. Cells are in rising order, so by duration. This layout is stored.
 */
export type Histogram = Uint32Array;

/** Each bucket is this much wider than the last, so a percentile is off by at most 7%. */
const GROWTH = 1.15;
const LOG_GROWTH = Math.log(GROWTH);
/** Bucket 0 has no duration, bucket 1 ends here, and the last begins at over an hour. */
const SHORTEST_MS = 0.1;
const BUCKETS = 128;

const BUCKET_MS = Array.from({ length: BUCKETS }, (_, bucket) =>
  bucket < 2 ? 0 : (2 * SHORTEST_MS * GROWTH ** (bucket - 1)) / (GROWTH + 1),
);

/** The first number of the cell for one request, without its time. */
export function cellOf(status: number, durationMs: number | undefined): number {
  const steps = durationMs === undefined ? -1 : Math.max(0, Math.ceil(Math.log(durationMs / SHORTEST_MS) / LOG_GROWTH));
  return (Math.min(steps + 1, BUCKETS - 1) << 25) | ((status - 100) << 16);
}

export function withTime(cell: number, sixtieth: number): number {
  return (cell & 0xffff0000) | (sixtieth << 8) | sixtieth;
}

// Merging indexes these by a cell's upper half. Every count is zero between calls.
const counts = new Uint32Array(1 << 16);
const firsts = new Uint8Array(1 << 16);
const lasts = new Uint8Array(1 << 16);
const used = new Uint16Array(1 << 16);
let usedCount = 0;

function add(cell: number, count: number): void {
  const key = cell >>> 16;
  const first = (cell >>> 8) & 255;
  const last = cell & 255;
  const earlier = counts[key] as number;
  if (earlier === 0) used[usedCount++] = key;
  if (earlier === 0 || first < (firsts[key] as number)) firsts[key] = first;
  if (earlier === 0 || last > (lasts[key] as number)) lasts[key] = last;
  counts[key] = earlier + count;
}

function drain(): Histogram {
  const histogram = new Uint32Array(2 * usedCount);
  let at = 0;
  for (const key of used.subarray(0, usedCount).sort()) {
    histogram[at++] = (key << 16) | ((firsts[key] as number) << 8) | (lasts[key] as number);
    histogram[at++] = counts[key] as number;
    counts[key] = 0;
  }
  usedCount = 0;
  return histogram;
}

export function histogramOf(cells: number[]): Histogram {
  for (const cell of cells) add(cell, 1);
  return drain();
}

/** Times keep their meaning only among histograms of one period. */
export function merge(histograms: Histogram[]): Histogram {
  if (histograms.length === 1) return histograms[0] as Histogram;
  for (const cells of histograms) {
    for (let at = 0; at < cells.length; at += 2) add(cells[at] as number, cells[at + 1] as number);
  }
  return drain();
}

/** A minute's histogram as a part of its hour's. */
export function inHour(histogram: Histogram, minute: number): Histogram {
  return histogram.map((value, at) => (at % 2 ? value : withTime(value, minute)));
}

/** `durationMs` is -1 where the log gave none. */
export type CellFilter = (status: number, durationMs: number) => boolean;

export interface Selection {
  count: number;
  /** In sixtieths of the period. */
  first: number;
  last: number;
}

export function select(histogram: Histogram, filter: CellFilter): Selection {
  const selection = { count: 0, first: 59, last: 0 };
  for (let at = 0; at < histogram.length; at += 2) {
    const cell = histogram[at] as number;
    if (!filter(statusOf(cell), cell >>> 25 ? (BUCKET_MS[cell >>> 25] as number) : -1)) continue;
    selection.count += histogram[at + 1] as number;
    selection.first = Math.min(selection.first, (cell >>> 8) & 255);
    selection.last = Math.max(selection.last, cell & 255);
  }
  return selection;
}

const statusOf = (cell: number): number => ((cell >>> 16) & 511) + 100;

export interface Totals {
  count: number;
  status4xx: number;
  status5xx: number;
  /** Those with a duration. */
  timed: number;
}

export function totals(histogram: Histogram): Totals {
  const sums = { count: 0, status4xx: 0, status5xx: 0, timed: 0 };
  for (let at = 0; at < histogram.length; at += 2) {
    const cell = histogram[at] as number;
    const count = histogram[at + 1] as number;
    sums.count += count;
    if (statusOf(cell) >= 500) sums.status5xx += count;
    else if (statusOf(cell) >= 400) sums.status4xx += count;
    if (cell >>> 25) sums.timed += count;
  }
  return sums;
}

/** By nearest rank, in ms. Null if no request had a duration. */
export function percentile(
  histogram: Histogram,
  share: number,
  timed: number = totals(histogram).timed,
): number | null {
  let above = timed - Math.ceil(share * timed);
  for (let at = histogram.length - 2; at >= 0 && timed > 0; at -= 2) {
    above -= histogram[at + 1] as number;
    if (above < 0) return Math.round((BUCKET_MS[(histogram[at] as number) >>> 25] as number) * 100) / 100;
  }
  return null;
}

/** The statuses that `filter` takes, each with its count, the commonest first. */
export function statuses(histogram: Histogram, filter: (status: number) => boolean): [number, number][] {
  const byStatus = new Map<number, number>();
  for (let at = 0; at < histogram.length; at += 2) {
    const status = statusOf(histogram[at] as number);
    if (filter(status)) byStatus.set(status, (byStatus.get(status) ?? 0) + (histogram[at + 1] as number));
  }
  return [...byStatus].sort((a, b) => b[1] - a[1]);
}
