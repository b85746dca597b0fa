import { CamelCasePlugin, Kysely } from 'kysely';
import { errorMessage, UserError } from '../../common/errors.js';
import { migrate } from './migrations/migrate.js';
import type { Database } from './schema.js';

export type Dialect = 'sqlite' | 'postgres';

/**
 * SQLite has one connection and blocks the event loop: inside a transaction use only the transaction and await nothing
 * else, and cut long work into slices. Both dialects return every number, counts and sums too, as a JS number.
 */
export interface Store {
  db: Kysely<Database>;
  dialect: Dialect;
}

export interface StoreLocation {
  dataDir: string;
  /** PostgreSQL; without it, SQLite in `dataDir`. */
  databaseUrl?: string;
}

/** Opens the database and brings its schema up to date. Close it with `store.db.destroy()`. */
export async function openStore({ dataDir, databaseUrl }: StoreLocation): Promise<Store> {
  let store: Store | undefined;
  try {
    const dialect = databaseUrl
      ? (await import('./postgres.js')).postgresDialect(databaseUrl)
      : (await import('./sqlite.js')).sqliteDialect(dataDir);
    store = {
      db: new Kysely<Database>({ dialect, plugins: [new CamelCasePlugin()] }),
      dialect: databaseUrl ? 'postgres' : 'sqlite',
    };
    await migrate(store);
    return store;
  } catch (error) {
    await store?.db.destroy();
    if (error instanceof UserError) throw error;
    throw new UserError(
      databaseUrl
        ? `Cannot use PostgreSQL (${errorMessage(error)}). Check that it is running, and the host, database, user and password in --database-url.`
        : `Cannot use the database in ${dataDir} (${errorMessage(error)}). Check the folder's owner and free space, or restore a backup.`,
    );
  }
}
