import { CamelCasePlugin, Kysely } from 'kysely';
import { migrate } from './migrations.js';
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
  const dialect = databaseUrl
    ? (await import('./postgres.js')).postgresDialect(databaseUrl)
    : (await import('./sqlite.js')).sqliteDialect(dataDir);
  const store: Store = {
    db: new Kysely<Database>({ dialect, plugins: [new CamelCasePlugin()] }),
    dialect: databaseUrl ? 'postgres' : 'sqlite',
  };
  try {
    await migrate(store);
    return store;
  } catch (error) {
    await store.db.destroy();
    throw error;
  }
}
