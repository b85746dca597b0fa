import { Kysely, sql } from 'kysely';
import { errorMessage, UserError } from '../../common/errors.js';
import { isDiskFull } from './availability.js';
import { DAMAGE_REMEDY, isDamage } from './damage.js';
import { migrate } from './migrations/migrate.js';
import type { Database } from './schema.js';
import { sqliteConfig } from './sqlite.js';

export type Db = Kysely<Database>;
export type Dialect = 'sqlite' | 'postgres';

/**
 * SQLite has one connection and blocks the event loop: inside a transaction use only the transaction and await nothing
 * else, and cut long work into slices. Both dialects return every number, counts and sums too, as a JS number.
 */
export interface Store {
  db: Db;
  dialect: Dialect;
  /** SQLite only. For damage that SQLite cannot see itself, inside a value. */
  onDamage?(): void;
}

export interface StoreLocation {
  dataDir: string;
  /** PostgreSQL; without it, SQLite in `dataDir`. */
  databaseUrl?: string;
}

/** Opens the database and brings its schema up to date. Close it with `store.db.destroy()`. */
export async function openStore({ dataDir, databaseUrl }: StoreLocation, onDamage?: () => void): Promise<Store> {
  let store: Store | undefined;
  try {
    const config = databaseUrl
      ? (await import('./postgres.js')).postgresConfig(databaseUrl)
      : sqliteConfig(dataDir, onDamage);
    store = {
      db: new Kysely<Database>(config),
      dialect: databaseUrl ? 'postgres' : 'sqlite',
      onDamage: databaseUrl ? undefined : onDamage,
    };
    await migrate(store);
    // Writing each statement's undo log to a file cost a backlog 7% more CPU. A migration's may not fit in memory.
    if (!databaseUrl) await sql`pragma temp_store = memory`.execute(store.db);
    return store;
  } catch (error) {
    await store?.db.destroy();
    throw error instanceof UserError ? error : unusableStore({ dataDir, databaseUrl }, error);
  }
}

export function unusableStore({ dataDir, databaseUrl }: StoreLocation, cause: unknown): UserError {
  if (databaseUrl) {
    return new UserError(
      `Cannot use PostgreSQL (${errorMessage(cause)}). Check that it is running, and the host, database, user and password in --database-url.`,
    );
  }
  let remedy = "Check the folder's owner, or restore a backup.";
  if (isDiskFull(cause)) remedy = 'Free some space on its disk.';
  if (isDamage(cause)) remedy = DAMAGE_REMEDY;
  return new UserError(`Cannot use the database in ${dataDir} (${errorMessage(cause)}). ${remedy}`);
}
