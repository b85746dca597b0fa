import { HOUR_MS, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import { readEvents } from '../events/read.js';
import type { Database, GroupsTable } from '../schema.js';
import { selectRows, toColumn } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { forEachSecond, selectWithin, splitRange, wholeMinutes } from './range.js';

const NAMES = ['fingerprint', 'title', 'rootCause', 'appFrame', 'source'] as const;
const FIGURES = ['severity', 'count', 'firstAt', 'lastAt', 'firstReceivedAt', 'lastReceivedAt'] as const;
const SELECT = `select ${[...NAMES, ...FIGURES].map(toColumn).join()} from log_groups where server_id = ?`;

export type GroupRow = Pick<GroupsTable, (typeof NAMES | typeof FIGURES)[number]> & { isError: boolean };
type GroupSteps = { fingerprint: string; steps: string };
type GroupMinute = Database['groupMinutes'];

/** The group with this fingerprint, or those in which any of the given columns is at least the given value. */
export async function readGroups(
  store: Store,
  serverId: number,
  which: string | Partial<Pick<GroupsTable, 'lastAt' | 'lastReceivedAt' | 'lastSeq'>>,
): Promise<GroupRow[]> {
  const [operator, wanted] = typeof which === 'string' ? ['=', { fingerprint: which }] : ['>=', which];
  const terms = Object.keys(wanted).map((name) => `${toColumn(name)} ${operator} ?`);
  const text = `${SELECT} and (${terms.join(' or ')})`;
  const rows = await selectRows<GroupRow>(store, text, [serverId, ...Object.values(wanted)]);
  return rows.map((row) => Object.assign(row, { isError: LEVELS[row.severity] === 'ERROR' }));
}

/** The groups of which something dated `before` has arrived since about `since`. */
export async function readLateGroups(
  store: Store,
  serverId: number,
  since: number,
  before: number,
): Promise<Set<string>> {
  // Expressions, so that the index by arrival is used.
  const text = `select distinct fingerprint || '' as id from group_minutes
    where server_id = ? and received_minute >= ? and minute + 0 < ?`;
  const rows = await selectRows<{ id: string }>(store, text, [serverId, since - 2 * MINUTE_MS, before]);
  return new Set(rows.map(({ id }) => id));
}

export interface Count {
  at: number;
  count: number;
  /** How many of `count` were below ERROR. */
  warnings: number;
}

/** With more groups than this, all are read. */
const MAX_NAMED = 200;

/** Up to this many hours are looked up one by one, since a range would pass over the rows of all other groups. */
const MAX_LISTED_HOURS = 1000;

/**
 * For each group, its count in each second, minute or hour that has one, oldest first. A step that is only partly in
 * the range comes in smaller steps, so the counts are exactly those of the range. `summed` makes one count of each run of
 * whole minutes or hours, dated as its last.
 */
export async function readGroupCounts(
  store: Store,
  serverId: number,
  range: TimeRange,
  stepMs: number,
  only: string[],
  summed = false,
): Promise<Map<string, Count[]>> {
  const counts = new Map<string, Map<number, Count>>();
  // A step has a row for each minute in which some of it arrived, and a second an entry for each batch.
  const add = (fingerprint: string, at: number, count: number, warnings: number): void => {
    const own = counts.get(fingerprint) ?? new Map<number, Count>();
    const step = own.get(at);
    own.set(at, { at, count: count + (step?.count ?? 0), warnings: warnings + (step?.warnings ?? 0) });
    counts.set(fingerprint, own);
  };
  const names = only.length > 0 && only.length <= MAX_NAMED ? [only] : [];
  const nameFilter = names.length > 0 ? 'and fingerprint in (?)' : '';

  const read = async (part: TimeRange, unitMs: number): Promise<void> => {
    if (unitMs < MINUTE_MS) {
      const text = `select fingerprint, minute, count, warnings, first_at, last_at, seconds
        from group_minutes where within(minute) ${nameFilter}`;
      for (const row of await selectWithin<GroupMinute>(store, serverId, wholeMinutes(part), text, ...names))
        forEachSecond(row, part, (at, count, isWarning) => add(row.fingerprint, at, count, isWarning ? count : 0));
      return;
    }
    const { whole, edges } = splitRange(part, unitMs);
    for (const edge of edges) await read(edge, unitMs === HOUR_MS ? MINUTE_MS : 1000);
    if (!whole) return;
    const unit = unitMs === HOUR_MS ? 'hour' : 'minute';
    // One row for a group is several times cheaper to fetch than one for each of its steps.
    const steps = summed
      ? `max(${unit}) || ',' || sum(count) || ',' || sum(warnings)`
      : `string_agg(${unit} || ',' || count || ',' || warnings, ',')`;
    const length = (whole.until + 1 - whole.since) / unitMs;
    const isListed = names.length > 0 && unit === 'hour' && length <= MAX_LISTED_HOURS;
    const hours = isListed && Array.from({ length }, (_, index) => whole.since + index * unitMs).join();
    // The plus makes an expression, or SQLite walks the whole index by fingerprint to save itself a sort.
    const text = `select fingerprint, ${steps} as steps from group_${unit}s
      where ${hours ? `server_id = ? and hour in (${hours})` : `within(${unit})`} ${nameFilter}
      group by ${store.dialect === 'sqlite' ? '+' : ''}fingerprint`;
    const others = hours ? [serverId, ...names] : names;
    for (const row of await selectWithin<GroupSteps>(store, serverId, whole, text, ...others)) {
      const numbers: number[] = JSON.parse(`[${row.steps}]`);
      for (let index = 0; index < numbers.length; index += 3)
        add(row.fingerprint, numbers[index] ?? 0, numbers[index + 1] ?? 0, numbers[index + 2] ?? 0);
    }
  };
  await read(range, stepMs);
  return new Map([...counts].map(([fingerprint, own]) => [fingerprint, [...own.values()].sort((a, b) => a.at - b.at)]));
}

export interface GroupSample {
  at: number;
  message: string;
}

/** Newest first: the latest occurrence in each of the range's last `limit` minutes with one, and the very first. */
export async function readGroupSamples(
  store: Store,
  serverId: number,
  fingerprint: string,
  range: TimeRange,
  limit = 1,
): Promise<GroupSample[]> {
  const { since, until } = range;
  const latest = `select first_seq, last_seq, last_at from group_minutes where within(minute)
    and fingerprint = ? and first_at <= ? and last_at >= ? order by minute desc, last_at desc limit ?`;
  const others = [fingerprint, until, since, limit];
  const minutes = await selectWithin<GroupMinute>(store, serverId, wholeMinutes(range), latest, ...others);
  const seqs = minutes.map(({ firstSeq, lastSeq, lastAt }) => (lastAt <= until ? lastSeq : firstSeq));
  const recent = (await readEvents(store, serverId, seqs)).map(({ at, message }) => ({ at, message }));
  const text = 'select first_at as at, first_sample as message from log_groups where server_id = ? and fingerprint = ?';
  const first = await selectRows<GroupSample>(store, text, [serverId, fingerprint]);
  const unseen = first.filter(({ message }) => !recent.some((sample) => sample.message === message));
  return [...recent, ...unseen].sort((a, b) => b.at - a.at);
}
