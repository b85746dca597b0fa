import { floorTo, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import type { MinuteCounts } from '../schema.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';

/**
 * Runs a query in which each `within(column)` stands for the server's rows whose column is in the range. Any other
 * parameters come after those. Every sweep runs these queries, so they are plain text.
 */
export function selectWithin<Row>(
  store: Store,
  serverId: number,
  range: TimeRange,
  text: string,
  ...others: unknown[]
): Promise<Row[]> {
  const own: number[] = [];
  const filled = text.replace(/within\((\w+)\)/g, (_, column) => {
    own.push(serverId, range.since, range.until);
    return `server_id = ? and ${column} between ? and ?`;
  });
  return selectRows(store, filled, [...own, ...others]);
}

/** The whole steps that lie within a range, and what is left of it at either end. */
export function splitRange({ since, until }: TimeRange, stepMs: number): { whole?: TimeRange; edges: TimeRange[] } {
  const [first, end] = [Math.ceil(since / stepMs) * stepMs, floorTo(until + 1, stepMs)];
  if (first >= end) return { edges: [{ since, until }] };
  const edges = [
    { since, until: first - 1 },
    { since: end, until },
  ];
  return { whole: { since: first, until: end - 1 }, edges: edges.filter((edge) => edge.since <= edge.until) };
}

export function wholeMinutes({ since, until }: TimeRange): TimeRange {
  return { since: floorTo(since, MINUTE_MS), until };
}

type MinuteRow = Pick<MinuteCounts, 'minute' | 'count' | 'firstAt' | 'lastAt' | 'seconds'> & { warnings?: number };

/** Calls `visit` for each second of the range in which a minute's row has events. */
export function forEachSecond(
  row: MinuteRow,
  { since, until }: TimeRange,
  visit: (at: number, count: number, isWarning: boolean) => void,
): void {
  const { minute, count, warnings = 0, firstAt, lastAt } = row;
  if (lastAt < since || firstAt > until) return;
  const seconds = row.seconds ?? spreadEvenly(row, count - warnings, 0) + spreadEvenly(row, warnings, 60);
  const pairs: number[] = JSON.parse(`[${seconds.slice(0, -1)}]`);
  for (let index = 0; index < pairs.length; index += 2) {
    const slot = pairs[index] ?? 0;
    const at = minute + (slot % 60) * 1000;
    if (at + 999 >= since && at <= until) visit(at, pairs[index + 1] ?? 0, slot >= 60);
  }
}

function spreadEvenly({ minute, firstAt, lastAt }: MinuteRow, count: number, firstSlot: number): string {
  const parts = Math.min(count, 60);
  return Array.from({ length: parts }, (_, part) => {
    const at = firstAt + ((lastAt - firstAt) * part) / Math.max(1, parts - 1);
    const share = Math.floor((count * (part + 1)) / parts) - Math.floor((count * part) / parts);
    return `${firstSlot + Math.floor((at - minute) / 1000)},${share},`;
  }).join('');
}
