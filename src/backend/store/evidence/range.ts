import { type RawBuilder, sql } from 'kysely';
import { floorTo, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import type { MinuteCounts } from '../schema.js';

export function within(serverId: number, column: string, { since, until }: TimeRange): RawBuilder<boolean> {
  return sql<boolean>`server_id = ${serverId} and ${sql.ref(column)} between ${since} and ${until}`;
}

/** The start of the step that the column's time is in. */
export function stepStart(column: string, stepMs: number): RawBuilder<number> {
  return sql<number>`(${sql.ref(column)} - ${sql.ref(column)} % ${sql.lit(stepMs)})`;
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
