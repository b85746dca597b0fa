import { Socket } from 'node:net';
import { CamelCasePlugin, CompiledQuery, type KyselyConfig, PostgresDialect } from 'kysely';
import pg from 'pg';

const SILENCE_LIMIT_MS = 30_000;

const ignore = (): void => {};

/** Ingest's statements, which take longer to plan than to run. A reader's best plan depends on its range. */
const WORTH_PREPARING = /^insert |^with write0 |for no key update$/;
const MAX_PREPARED = 100;
const MAX_PREPARED_LENGTH = 4000;

function prepareFrequentStatements(client: pg.PoolClient): void {
  const query = client.query.bind(client);
  const names = new Map<string, string>();
  Object.assign(client, {
    query(text: string, values: unknown[]): Promise<pg.QueryResult> {
      const hasRoom = names.size < MAX_PREPARED && text.length <= MAX_PREPARED_LENGTH;
      if (hasRoom && !names.has(text) && WORTH_PREPARING.test(text)) names.set(text, `statement${names.size}`);
      return query({ name: names.get(text), text, values });
    },
  });
}

export function postgresConfig(databaseUrl: string): KyselyConfig {
  // pg returns these as strings. Ours are times and counts, far below 2^53.
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  const pool = new pg.Pool({
    connectionString: databaseUrl,
    application_name: 'server-doctor',
    types,
    max: 16,
    connectionTimeoutMillis: 5000,
    // pg's own query timeout would put a dead connection back in the pool, perhaps inside its transaction.
    stream: () => {
      const socket = new Socket();
      return socket.setTimeout(SILENCE_LIMIT_MS, () => socket.destroy());
    },
  });
  // A lost connection also fails its query, which is where it is handled. Unheard, these events would end the process.
  pool.on('error', ignore);
  pool.on('connect', (client) => client.on('error', ignore));
  pool.on('connect', prepareFrequentStatements);
  // A replica that freezes or loses its network must not keep a server's row locked. JIT only slows queries this short.
  const settings = CompiledQuery.raw(
    `select set_config('idle_in_transaction_session_timeout', '${SILENCE_LIMIT_MS}', false), set_config('jit', 'off', false)`,
  );
  const dialect = new PostgresDialect({
    pool,
    onCreateConnection: async (connection) => void (await connection.executeQuery(settings)),
  });
  return { dialect, plugins: [new CamelCasePlugin()] };
}
