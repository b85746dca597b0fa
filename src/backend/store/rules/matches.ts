import type { Compilable, InsertQueryBuilder, InsertResult, Kysely } from 'kysely';
import type { Arrival, News } from '../ingest/arrival.js';
import type { Database } from '../schema.js';
import { merging } from '../sql-helpers.js';
import type { Store } from '../store.js';

export const RULE_TOPIC = 'rules';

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
    const [lastAt] = hits.at(-1) as Hit;
    return { serverId, ruleId, receivedAt, lastAt, hits: JSON.stringify(hits) };
  });
  const latest = rows.map(({ ruleId, lastAt }) => ({ serverId, ruleId, at: lastAt }));
  return [db.insertInto('ruleMatches').values(rows), lastMatchWrite(db, latest)];
}

/** Has the detector run at once if any of these new events matches a rule. */
export function ruleNews(events: MarkedEvent[]): News[] {
  const at = events.reduce((first, event) => (event.rules ? Math.min(first, event.at) : first), Infinity);
  return at < Infinity ? [{ topic: RULE_TOPIC, at, notable: true }] : [];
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

/** The time of each rule's newest match on a server, by the rule's id. */
export async function readLastMatches(db: Kysely<Database>, serverId: number): Promise<Map<number, number>> {
  const rows = await db
    .selectFrom('ruleLastMatches')
    .select(['ruleId', 'at'])
    .where('serverId', '=', serverId)
    .execute();
  return new Map(rows.map(({ ruleId, at }) => [ruleId, at]));
}

export async function hasMatchedAnywhere(db: Kysely<Database>, ruleId: number): Promise<boolean> {
  const rows = await db.selectFrom('ruleLastMatches').select('at').where('ruleId', '=', ruleId).limit(1).execute();
  return rows.length > 0;
}

/** Oldest first: all from `since` on, and at least the `countBefore` latest before it, but none before `notBefore`. */
export async function readHits(
  db: Kysely<Database>,
  { serverId, ruleId }: { serverId: number; ruleId: number },
  since: number,
  countBefore: number,
  notBefore: number = 0,
): Promise<Hit[]> {
  const rows = db
    .selectFrom('ruleMatches')
    .select('hits')
    .where('serverId', '=', serverId)
    .where('ruleId', '=', ruleId);
  const recent = await rows.where('lastAt', '>=', since).execute();
  const earlier = await rows
    .where('lastAt', '<', since)
    .where('lastAt', '>=', notBefore)
    .orderBy('lastAt', 'desc')
    .limit(countBefore)
    .execute();
  return [...earlier, ...recent]
    .flatMap(({ hits }) => JSON.parse(hits) as Hit[])
    .filter(([at]) => at >= notBefore)
    .sort((a, b) => a[0] - b[0] || a[2] - b[2]);
}
