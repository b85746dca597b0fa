import { type Compilable, sql, type Updateable } from 'kysely';
import { MINUTE_MS } from '../../common/time.js';
import { inGroupCommit } from './group-commit.js';
import type { Server, ServersTable } from './schema.js';
import { rawQuery, selectRows, toColumn } from './sql-helpers.js';
import type { Store } from './store.js';

/** A kind of data that detectors wait for. */
export type Topic = string;

/** What the detectors have yet to look at. */
export interface Pending {
  /** For each topic with news, the earliest time that the news is about. */
  changed: Record<Topic, number>;
  /** Topics whose detector has an open incident. Any data on them triggers a run at once. */
  watched: Topic[];
  /** When time alone may change an open incident. */
  dueAt?: number;
  /** The last event that the last sweep saw. */
  sweptSeq?: number;
}

const COLUMNS = [
  ...['id', 'createdAt', 'lastSeq', 'logBytes', 'firstLogAt', 'newestLogAt', 'lastLogAt', 'lastErrorAt'],
  ...['lastHealthAt', 'lastContactAt', 'contactSince', 'watchedSince', 'forwarderStartedAt', 'forwarderUpgradedAt'],
  ...['sampledSince', 'sweptAt', 'alertsFrom', 'sources', 'pending'],
] as const;

export type LockedServer = Omit<Pick<Server, (typeof COLUMNS)[number]>, 'pending'> & { pending: Pending };
export type ServerChanges = Omit<Updateable<ServersTable>, 'pending'> & { pending?: Pending };

/** A stored time further ahead than this means that the clock was set back. Replicas' clocks differ by less. */
const CLOCK_JUMP_MS = MINUTE_MS;

const SELECT = `select ${COLUMNS.map(toColumn).join()} from servers where id = ?`;

/**
 * The first step of every transaction that writes a server's data. Such writes therefore commit one at a time on all
 * replicas together: a repeat sees the original, `seq` follows the order of commits, and none can deadlock.
 * Undefined once the server is removed.
 */
export async function lockServer({ db, dialect }: Store, serverId: number): Promise<LockedServer | undefined> {
  const query = rawQuery({ dialect }, dialect === 'postgres' ? `${SELECT} for no key update` : SELECT, [serverId]);
  const [row] = (await db.executeQuery<Server>(query)).rows;
  return row && { ...row, pending: JSON.parse(row.pending) };
}

/** Runs `write` in a transaction, under the server's lock. It may run twice: see `inGroupCommit`. */
export function withServer<T>(
  { db, dialect }: Store,
  serverId: number,
  clock: () => number,
  write: (store: Store, server: LockedServer, now: number) => Promise<T>,
): Promise<T | undefined> {
  const run = async (transaction: Store['db']): Promise<T | undefined> => {
    const store = { db: transaction, dialect };
    const server = await lockServer(store, serverId);
    if (!server) return undefined;
    const now = clock();
    const hasJumped = Math.max(server.lastContactAt ?? 0, server.sweptAt ?? 0) > now + CLOCK_JUMP_MS;
    return write(store, hasJumped ? await followClockBack(store, server, now) : server, now);
  };
  return dialect === 'sqlite' ? inGroupCommit(db, run) : db.transaction().execute(run);
}

export function serverUpdate(store: Store, serverId: number, changes: ServerChanges): Compilable {
  const entries = Object.entries({ ...changes, pending: changes.pending && JSON.stringify(changes.pending) });
  const given = entries.filter(([, value]) => value !== undefined);
  const text = `update servers set ${given.map(([name]) => `${toColumn(name)} = ?`).join()} where id = ?`;
  return { compile: () => rawQuery(store, text, [...given.map(([, value]) => value), serverId]) };
}

const TIMES = {
  metrics: ['at', 'receivedAt'],
  disks: ['at', 'receivedAt'],
  healthChecks: ['at', 'receivedAt'],
  probes: ['at', 'receivedAt'],
  lifecycle: ['at', 'receivedAt'],
  reports: ['at'],
  contacts: ['since', 'until'],
  incidents: ['start', 'end', 'alertAt'],
  outages: ['dueAt', 'endedAt'],
  servers: [
    ...['lastContactAt', 'lastLogAt', 'lastErrorAt', 'lastMetricAt', 'lastHealthAt', 'heartbeatAt', 'contactSince'],
    ...['watchedSince', 'sampledSince', 'forwarderStartedAt', 'alertsFrom'],
  ],
};

/** The backend's clock ran fast and was put back. Left in the future, the latest samples would outrank all that follow. */
async function followClockBack(store: Store, { id, lastContactAt }: LockedServer, now: number): Promise<LockedServer> {
  const { db } = store;
  const jumpMs = Math.max(0, (lastContactAt ?? 0) - now) + 1000;
  // The jump forward looked like a silence.
  await db
    .deleteFrom('incidents')
    .where('serverId', '=', id)
    .where('kind', '=', 'silent')
    .where('end', '>', now)
    .execute();
  for (const [table, columns] of Object.entries(TIMES)) {
    for (const column of columns.map((name) => sql.ref(name))) {
      await sql`update ${sql.table(table)} set ${column} = ${column} - ${jumpMs}
        where ${sql.ref(table === 'servers' ? 'id' : 'serverId')} = ${id} and ${column} > ${now}`.execute(db);
    }
  }
  const pending = { changed: {}, watched: [] };
  await db.executeQuery(
    serverUpdate(store, id, { sweptAt: now, judgeAt: now, clockSkewMs: 0, sources: '{}', pending }),
  );
  return (await lockServer(store, id)) as LockedServer;
}

/** The servers whose detectors are due. `sweep` means that all detectors run, not only those with new data. */
export async function listDueServers(store: Store, now: number): Promise<{ id: number; sweep: boolean }[]> {
  const [{ count } = { count: 0 }] = await selectRows<{ count: number }>(
    store,
    'select count(*) as count from servers',
    [],
  );
  const sweepBefore = now - Math.min(Math.max(count, 15) * 1000, 5 * MINUTE_MS);
  const text = 'select id, swept_at, judge_at from servers where judge_at <= ? or swept_at not between ? and ?';
  const rows = await selectRows<Pick<Server, 'id' | 'sweptAt' | 'judgeAt'>>(store, text, [
    now,
    sweepBefore,
    now + CLOCK_JUMP_MS,
  ]);
  // News goes first, and servers that started together must not all be swept in one second.
  const isDue = ({ judgeAt }: (typeof rows)[number]): boolean => (judgeAt ?? Infinity) <= now;
  const swept = new Set(
    rows
      .filter(({ sweptAt }) => (sweptAt ?? 0) < sweepBefore || (sweptAt ?? 0) > now)
      .sort((a, b) => (a.sweptAt ?? 0) - (b.sweptAt ?? 0))
      .slice(0, Math.max(16, count / 100)),
  );
  return [...rows.filter(isDue), ...[...swept].filter((row) => !isDue(row))].map((row) => ({
    id: row.id,
    sweep: swept.has(row),
  }));
}
