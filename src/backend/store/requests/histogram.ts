/**
 * The requests of one route in one period, counted by duration and status. Two numbers make a cell:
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

let slab = new ArrayBuffer(0);
let slabUsed = 0;

/** A batch makes hundreds of histograms. With a buffer each, they cost more to collect than to fill. */
function allocate(length: number): Histogram {
  if (slabUsed + 4 * length > slab.byteLength) [slab, slabUsed] = [new ArrayBuffer(Math.max(4 * length, 1 << 16)), 0];
  slabUsed += 4 * length;
  return new Uint32Array(slab, slabUsed - 4 * length, length);
}

export function histogramOf(cells: number[]): Histogram {
  const ones = allocate(2 * cells.length).fill(1);
  for (let index = 0; index < cells.length; index++) ones[2 * index] = cells[index] as number;
  return addUp([ones]);
}

/** Times keep their meaning only among histograms of one period. */
export function merge(histograms: Histogram[]): Histogram {
  const [one, other] = histograms;
  if (!one || histograms.length > 2) return addUp(histograms);
  return other ? addTwo(one, other) : one;
}

/** What each batch does for each of its routes and spans. Both are in order, so this needs no sort. */
function addTwo(one: Histogram, other: Histogram): Histogram {
  const sum = allocate(one.length + other.length);
  let length = 0;
  for (let a = 0, b = 0; a < one.length || b < other.length; length += 2) {
    const x = a < one.length ? (one[a] as number) : -1;
    const y = b < other.length ? (other[b] as number) : -1;
    const order = (x >>> 16) - (y >>> 16);
    sum[length] = order < 0 ? x : order > 0 ? y : Math.min(x >>> 8, y >>> 8) * 256 + Math.max(x & 255, y & 255);
    sum[length + 1] = (order <= 0 ? (one[a + 1] as number) : 0) + (order >= 0 ? (other[b + 1] as number) : 0);
    if (order <= 0) a += 2;
    if (order >= 0) b += 2;
  }
  return sum.subarray(0, length);
}

function addUp(histograms: Histogram[]): Histogram {
  let usedCount = 0;
  for (const cells of histograms) {
    for (let at = 0; at < cells.length; at += 2) {
      const cell = (cells[at] as number) | 0;
      const key = cell >>> 16;
      const first = (cell >>> 8) & 255;
      const last = cell & 255;
      if (counts[key] === 0) {
        used[usedCount++] = key;
        firsts[key] = first;
        lasts[key] = last;
      }
      if (first < (firsts[key] as number)) firsts[key] = first;
      if (last > (lasts[key] as number)) lasts[key] = last;
      (counts[key] as number) += cells[at + 1] as number;
    }
  }
  const keys = used.subarray(0, usedCount).sort();
  const histogram = allocate(2 * usedCount);
  for (let index = 0; index < usedCount; index++) {
    const key = keys[index] as number;
    histogram[2 * index] = (key << 16) | ((firsts[key] as number) << 8) | (lasts[key] as number);
    histogram[2 * index + 1] = counts[key] as number;
    counts[key] = 0;
  }
  return histogram;
}

/** Each bucket's cells for a success, a 4xx and a 5xx. */
const EMPTY_SUM = Uint32Array.from({ length: 6 * BUCKETS }, (_, at) =>
  at % 2 ? 0 : (Math.floor(at / 6) << 25) | ((200 + 50 * (at % 6)) << 16),
);

/** A histogram for `addTo`. It keeps no times and only the class of a status, which is enough for totals and percentiles. */
export const emptySum = (): Histogram => EMPTY_SUM.slice();

/** Adds `histogram` to one sum, or in the same pass to two. */
export function addTo(histogram: Histogram, sum: Histogram, other?: Histogram): void {
  for (let at = 0; at < histogram.length; at += 2) {
    const cell = histogram[at] as number;
    const count = histogram[at + 1] as number;
    const index = 6 * (cell >>> 25) + 2 * (+(statusOf(cell) >= 400) + +(statusOf(cell) >= 500)) + 1;
    (sum[index] as number) += count;
    if (other) (other[index] as number) += count;
  }
}

/** A minute's histogram as a part of a longer period, in the given sixtieth of it. */
export function inPeriod(histogram: Histogram, sixtieth: number): Histogram {
  const cells = allocate(histogram.length);
  cells.set(histogram);
  for (let at = 0; at < cells.length; at += 2) cells[at] = withTime(cells[at] as number, sixtieth);
  return cells;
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

function statusOf(cell: number): number {
  return ((cell >>> 16) & 511) + 100;
}

export interface Totals {
  count: number;
  status4xx: number;
  status5xx: number;
  /** Those with a duration. */
  timed: number;
}

export function totals(histogram: Histogram): Totals {
  let count = 0;
  let failed = 0;
  let status5xx = 0;
  for (let at = 0; at < histogram.length; at += 2) {
    const cell = histogram[at] as number;
    const own = histogram[at + 1] as number;
    count += own;
    failed += own * +(statusOf(cell) >= 400);
    status5xx += own * +(statusOf(cell) >= 500);
  }
  return { count, status4xx: failed - status5xx, status5xx, timed: countTimed(histogram, count) };
}

/** These two are cheaper than `totals`, for a report that needs them for each route and minute. */
export function countAll(histogram: Histogram): number {
  let count = 0;
  for (let at = 1; at < histogram.length; at += 2) count += histogram[at] as number;
  return count;
}

export function countTimed(histogram: Histogram, all: number = countAll(histogram)): number {
  let timed = all;
  for (let at = 0; at < histogram.length && (histogram[at] as number) >>> 25 === 0; at += 2)
    timed -= histogram[at + 1] as number;
  return timed;
}

/** By nearest rank, in ms. Null if no request had a duration. */
export function percentile(histogram: Histogram, share: number, timed: number = countTimed(histogram)): number | null {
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
