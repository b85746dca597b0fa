import { type Kysely, sql } from 'kysely';
import type { Notice } from '../../alerts/notice.js';
import type { Database, Server } from '../schema.js';
import { enqueue } from './outbox.js';

const ARRIVALS = [
  'lastLogAt',
  'lastErrorAt',
  'lastMetricAt',
  'lastHealthAt',
  'heartbeatAt',
  'newestLogAt',
  'newestLogReceivedAt',
] as const;

/** A server that has a webhook. */
export type Watched = Pick<Server, 'id' | 'name' | (typeof ARRIVALS)[number]>;

export interface SavedState {
  version: number | null;
  state: string | null;
}

export function listWatched(db: Kysely<Database>): Promise<Watched[]> {
  return db
    .selectFrom('servers')
    .select(['id', 'name', ...ARRIVALS])
    .where('webhook', 'is not', null)
    .execute();
}

/** In one query, so that the arrivals are never older than the state that another replica derived from them. */
export function readStates(db: Kysely<Database>, serverIds: number[]): Promise<(Watched & SavedState)[]> {
  return db
    .selectFrom('servers')
    .leftJoin('alertStates', 'alertStates.serverId', 'servers.id')
    .select(['id', 'name', ...ARRIVALS, 'version', 'state'])
    .where('id', 'in', serverIds)
    .execute();
}

export interface Decision {
  serverId: number;
  /** Of the state that it was made from. */
  version: number | null;
  state: string;
  notices: Notice[];
}

/** False, with nothing stored, when another replica decided first. This is why each alert is raised once. */
export function commitDecision(db: Kysely<Database>, decision: Decision, now: number): Promise<boolean> {
  const { serverId, version, state, notices } = decision;
  return db.transaction().execute(async (transaction) => {
    const won = await transaction
      .insertInto('alertStates')
      .values({ serverId, version: 1, state })
      .onConflict((conflict) =>
        conflict
          .column('serverId')
          .doUpdateSet({ state, version: sql`alert_states.version + 1` })
          .where('alertStates.version', '=', version ?? 0),
      )
      .returning('serverId')
      .executeTakeFirst();
    if (won && notices.length > 0) await enqueue(transaction, serverId, notices, now);
    return won !== undefined;
  });
}
