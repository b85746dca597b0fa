import { sql } from 'kysely';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { lockServer } from './server-lock.js';
import type { Store } from './store.js';

/** SQLite's steps block the process. PostgreSQL's do not, and must be large to outrun ingest on several replicas. */
const STEP_ROWS = { sqlite: 5000, postgres: 50_000 };

/** A server's tables other than its events': the column that ages a row, and how long after it the row can still grow. */
export const HISTORY = [
  { table: 'metrics', time: 'receivedAt', spanMs: 0 },
  { table: 'disks', time: 'receivedAt', spanMs: 0 },
  { table: 'healthChecks', time: 'receivedAt', spanMs: 0 },
  { table: 'probes', time: 'receivedAt', spanMs: 0 },
  { table: 'ruleMatches', time: 'receivedAt', spanMs: 0 },
  { table: 'lifecycle', time: 'receivedAt', spanMs: 0 },
  { table: 'logGroups', time: 'lastReceivedAt', spanMs: 0 },
  { table: 'levelMinutes', time: 'receivedMinute', spanMs: MINUTE_MS },
  { table: 'groupMinutes', time: 'receivedMinute', spanMs: MINUTE_MS },
  { table: 'groupHours', time: 'hour', spanMs: HOUR_MS },
  { table: 'requestCounts', time: 'receivedAt', spanMs: 0 },
  { table: 'contacts', time: 'until', spanMs: 0 },
  { table: 'reports', time: 'at', spanMs: 0 },
  { table: 'incidents', time: 'end', spanMs: 0 },
  { table: 'outages', time: 'endedAt', spanMs: 0 },
] as const;

/** A transaction of its own. Unlike in `withServer`, it also runs for a server that was removed. */
export function withServerLock<T>(
  { db, dialect }: Store,
  serverId: number,
  write: (db: Store['db']) => Promise<T>,
): Promise<T> {
  return db.transaction().execute(async (transaction) => {
    await lockServer({ db: transaction, dialect }, serverId);
    return write(transaction);
  });
}

/** Deletes some of a server's rows from before a time. Returns how many. */
export async function deleteHistory(
  store: Store,
  serverId: number,
  { table, time, spanMs }: (typeof HISTORY)[number],
  before: number,
): Promise<number> {
  const column = sql.ref(time);
  const rows = sql`${sql.table(table)} where server_id = ${serverId}`;
  const oldest = sql`select ${column} from ${rows} and ${column} < ${before - spanMs} order by 1 limit ${STEP_ROWS[store.dialect]}`;
  const [step] = (
    await sql<{ last: number | null }>`select max(${column}) as last from (${oldest}) as oldest`.execute(store.db)
  ).rows;
  if (typeof step?.last !== 'number') return 0;

  return withServerLock(store, serverId, async (db) => {
    const { numAffectedRows } = await sql`delete from ${rows} and ${column} <= ${step.last}`.execute(db);
    if (table === 'groupHours') {
      // Or baselines would take the deleted hours for quiet ones.
      await db
        .updateTable('servers')
        .set({ firstLogAt: before })
        .where('id', '=', serverId)
        .where('firstLogAt', '<', before)
        .execute();
    }
    return Number(numAffectedRows);
  });
}

/** Loudest first. */
export function logSizes({ db }: Store): Promise<{ id: number; logBytes: number }[]> {
  return db.selectFrom('servers').select(['id', 'logBytes']).orderBy('logBytes', 'desc').execute();
}

export async function removedServerIds({ db }: Store): Promise<number[]> {
  return (await db.selectFrom('removedServers').select('serverId').execute()).map(({ serverId }) => serverId);
}

export async function forgetRemovedServer({ db }: Store, serverId: number): Promise<void> {
  await db.deleteFrom('removedServers').where('serverId', '=', serverId).execute();
}

export async function deleteExpiredTokens({ db }: Store, now: number): Promise<void> {
  await db.deleteFrom('tokens').where('expiresAt', '<=', now).execute();
}
