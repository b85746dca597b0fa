import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import { UserError } from '../../common/errors.js';
import { sum } from '../../common/numbers.js';
import { isUnavailable } from './availability.js';
import type { Database } from './schema.js';
import { existingSqliteFile } from './sqlite.js';
import type { Db } from './store.js';
import { openStore } from './store.js';

const BYTES_PER_STEP = 2 * 1024 * 1024;

/** What describes one database rather than its data. */
const NOT_COPIED = ['schema_versions', 'leases', 'copy_progress'];

interface CopiedTable {
  name: string;
  rows: number;
}

/**
 * Copies every table of a stopped backend's SQLite into PostgreSQL, and returns the number of rows. Each step commits
 * together with its progress, so another run goes on from there.
 */
export async function copyToPostgres(
  { dataDir, databaseUrl }: { dataDir: string; databaseUrl: string },
  onProgress: (copied: number, total: number) => void,
): Promise<number> {
  existingSqliteFile(dataDir);
  const { db: source } = await openStore({ dataDir });
  try {
    await keepBackendsOut(source);
    const { db: target } = await openStore({ dataDir, databaseUrl });
    return await copyTables(source, target, onProgress).finally(() => target.destroy());
  } finally {
    await source.destroy();
  }
}

/** Fails if any other process has the database open, and holds until we close it. */
async function keepBackendsOut(source: Db): Promise<void> {
  try {
    for (const statement of [
      'pragma busy_timeout = 0',
      'pragma locking_mode = exclusive',
      'begin exclusive',
      'commit',
    ]) {
      await sql.raw(statement).execute(source);
    }
  } catch (error) {
    if (!isUnavailable(error)) throw error;
    throw new UserError('A backend is using this data folder. Stop it first: forwarders keep their data meanwhile.');
  }
}

async function copyTables(
  source: Db,
  target: Db,
  onProgress: (copied: number, total: number) => void,
): Promise<number> {
  const tables = await listTables(source);
  const total = sum(tables.map(({ rows }) => rows));
  let copied = await begin(target, tables, await describeState(source, tables));
  let earlierRows = 0;
  for (const { name, rows } of tables) {
    const table = sql.table(name);
    for await (const step of readSteps(source, name, copied - earlierRows, rows)) {
      await target.transaction().execute(async (transaction) => {
        await sql`insert into ${table} select * from json_populate_recordset(null::${table}, ${`[${step.join()}]`})
          on conflict do nothing`.execute(transaction);
        await transaction
          .updateTable('copyProgress')
          .set({ copied: copied + step.length })
          .execute();
      });
      copied += step.length;
      onProgress(copied, total);
    }
    earlierRows += rows;
  }
  await continueIds(source, target);
  await target.updateTable('copyProgress').set({ finished: 1 }).execute();
  return total;
}

/** In order of creation, so that a table comes after those that it refers to. */
async function listTables(source: Db): Promise<CopiedTable[]> {
  const found = await sql<CopiedTable>`select name from sqlite_schema where type = 'table' and name not like 'sqlite%'
    order by rowid`.execute(source);
  const tables: CopiedTable[] = [];
  for (const { name } of found.rows.filter(({ name }) => !NOT_COPIED.includes(name))) {
    tables.push(
      ...(await sql<CopiedTable>`select ${name} as name, count(*) as rows from ${sql.table(name)}`.execute(source))
        .rows,
    );
  }
  return tables;
}

/** Changes when a backend has stored or deleted anything. */
async function describeState(source: Db, tables: CopiedTable[]): Promise<string> {
  const servers = await source.selectFrom('servers').selectAll().execute();
  const tokens = await source.selectFrom('tokens').selectAll().execute();
  return createHash('sha256')
    .update(JSON.stringify([tables, servers, tokens]))
    .digest('hex');
}

/** Returns how many rows an earlier run has copied. */
async function begin(target: Db, tables: CopiedTable[], sourceState: string): Promise<number> {
  const earlier = await target.selectFrom('copyProgress').selectAll().executeTakeFirst();
  if (earlier?.sourceState === sourceState) return earlier.copied;
  await target.transaction().execute(async (transaction) => {
    if (earlier && !earlier.finished) {
      // The source has changed since. No backend starts on an unfinished copy, so only copied rows are lost.
      await sql`truncate ${sql.join(tables.map(({ name }) => sql.table(name)))}`.execute(transaction);
    } else if (await transaction.selectFrom('servers').select('id').limit(1).executeTakeFirst()) {
      throw new UserError('The PostgreSQL database already has servers. Copy into an empty database.');
    }
    await transaction.deleteFrom('copyProgress').execute();
    await transaction.insertInto('copyProgress').values({ sourceState, copied: 0, finished: 0 }).execute();
  });
  return 0;
}

/** Rows as JSON, a step's worth at a time. An unchanged table is always read in the same order. */
async function* readSteps(source: Db, name: string, skipped: number, rows: number): AsyncGenerator<string[]> {
  if (skipped >= rows) return;
  const query = source
    .selectFrom(name as keyof Database)
    .selectAll()
    .limit(-1)
    .offset(skipped);
  let step: string[] = [];
  let size = 0;
  for await (const row of query.stream()) {
    const json = JSON.stringify(row, (_, value) =>
      value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : value,
    );
    step.push(json);
    size += json.length;
    if (size < BYTES_PER_STEP) continue;
    yield step;
    step = [];
    size = 0;
  }
  if (step.length > 0) yield step;
}

async function continueIds(source: Db, target: Db): Promise<void> {
  const { rows } = await sql<{ name: string; seq: number }>`select name, seq from sqlite_sequence`.execute(source);
  for (const { name, seq } of rows) {
    await sql`select setval(name, greatest(nextval(name), ${seq})) from pg_get_serial_sequence(${name}, 'id') as name`.execute(
      target,
    );
  }
}
