import type { Compilable, InsertQueryBuilder, InsertResult, Kysely } from 'kysely';
import type { Arrival } from '../ingest/arrival.js';
import type { Database } from '../schema.js';
import { merging } from '../sql-helpers.js';
import type { Store } from '../store.js';

/** The matches of one second, with the time and number of the last. */
export type Hit = [at: number, count: number, seq: number];

/** `rules` has the ids of those that it matches. */
interface MarkedEvent {
  at: number;
  seq: number;
  rules?: number[] | undefined;
}

/** The writes that record which rules these new events match. */
export function ruleWrites({ db }: Store, { serverId, receivedAt }: Arrival, events: MarkedEvent[]): Compilable[] {
  const byRule = new Map<number, Map<number, Hit>>();
  for (const { at, seq, rules } of events) {
    if (!rules) continue;
    const second = Math.floor(at / 1000);
    for (const ruleId of rules) {
      const seconds = byRule.get(ruleId) ?? new Map<number, Hit>();
      byRule.set(ruleId, seconds.set(second, [at, (seconds.get(second)?.[1] ?? 0) + 1, seq]));
    }
  }
  if (byRule.size === 0) return [];
  const rows = [...byRule].map(([ruleId, seconds]) => {
    const hits = [...seconds.values()].sort(([a], [b]) => a - b);
    const [firstAt = 0, lastAt = 0] = [hits[0]?.[0], hits.at(-1)?.[0]];
    return { serverId, ruleId, receivedAt, firstAt, lastAt, hits: JSON.stringify(hits) };
  });
  const latest = rows.map(({ ruleId, lastAt }) => ({ serverId, ruleId, at: lastAt }));
  return [db.insertInto('ruleMatches').values(rows), lastMatchWrite(db, latest)];
}

export function lastMatchWrite(
  db: Kysely<Database>,
  rows: Database['ruleLastMatches'][],
): InsertQueryBuilder<Database, 'ruleLastMatches', InsertResult> {
  return db
    .insertInto('ruleLastMatches')
    .values(rows)
    .onConflict((conflict) =>
      conflict.columns(['serverId', 'ruleId']).doUpdateSet({ at: merging('ruleLastMatches').greatest('at') }),
    );
}
