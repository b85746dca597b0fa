import { type Dialect, PostgresDialect } from 'kysely';
import pg from 'pg';

const ignore = (): void => {};

export function postgresDialect(databaseUrl: string): Dialect {
  // pg returns these as strings. Ours are times and counts, far below 2^53.
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  const pool = new pg.Pool({
    connectionString: databaseUrl,
    application_name: 'server-doctor',
    types,
    max: 10,
    connectionTimeoutMillis: 5000,
    query_timeout: 60_000,
    keepAlive: true,
  });
  // A lost connection also fails its query, which is where it is handled. Unheard, these events would end the process.
  pool.on('error', ignore);
  pool.on('connect', (client) => client.on('error', ignore));
  return new PostgresDialect({ pool });
}
