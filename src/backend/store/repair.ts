import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { errorMessage, UserError } from '../../common/errors.js';
import { isDamage } from './damage.js';
import { readBlock, skipUnreadable } from './events/read.js';
import { closeSqlite, LAYOUT, openSqlite, sqliteFile } from './sqlite.js';
import { openStore } from './store.js';
import { endTrouble } from './troubles.js';

type RawRow = unknown[];
type Direction = 1 | -1;

export interface Repair {
  rows: number;
  /** The tables that lost rows. */
  damaged: Set<string>;
  /** Where the old file is kept. */
  original: string;
}

/** Of a stopped backend. */
export async function repairDatabase(dataDir: string): Promise<Repair> {
  const repair = rebuildFile(sqliteFile(dataDir));
  const store = await openStore({ dataDir });
  try {
    // SQLite does not notice damage to the last page of a long value.
    for (const { id } of await store.db.selectFrom('blocks').select('id').execute()) {
      if (await readBlock(store, id).catch(skipUnreadable)) continue;
      await store.db.deleteFrom('blocks').where('id', '=', id).execute();
      repair.rows--;
      repair.damaged.add('blocks');
    }
    await endTrouble(store.db, 'damage', Date.now());
    return repair;
  } finally {
    await store.db.destroy();
  }
}

/** Replaces the file with a new one that has every row which can be read. Indexes are built anew. */
export function rebuildFile(file: string): Repair {
  const partial = `${file}.partial`;
  const original = `${file}.damaged-${Date.now()}`;
  try {
    writeFileSync(partial, '', { mode: 0o600 });
    const result = copyReadable(file, partial);
    const descriptor = openSync(partial, 'r+');
    fsyncSync(descriptor);
    closeSync(descriptor);
    renameSync(file, original);
    renameSync(partial, file);
    return { ...result, original };
  } catch (error) {
    rmSync(partial, { force: true });
    const remedy = isDamage(error) ? 'Its schema is damaged: restore a backup.' : 'It needs room for a copy.';
    throw new UserError(`Cannot repair ${file} (${errorMessage(error)}). ${remedy}`);
  }
}

function copyReadable(from: string, to: string): Omit<Repair, 'original'> {
  const source = openSqlite(from);
  const target = openSqlite(to);
  try {
    // Lets SQLite read a file that is shorter than its header says.
    source.exec('pragma writable_schema = on');
    // The old log must be empty, or SQLite would apply it to the new file.
    if (source.prepare('pragma wal_checkpoint(truncate)').get().busy)
      throw new UserError('another program has it open');
    target.exec(`${LAYOUT}; pragma journal_mode = off; pragma foreign_keys = off; begin`);
    const schema = source.prepare("select sql from sqlite_schema where name not like 'sqlite%' order by rowid").all();
    for (const { sql } of schema) target.exec(sql);
    const result = { rows: 0, damaged: new Set<string>() };
    // The counters of generated ids come first, so that each insert can raise them.
    const tables = target.prepare(
      "select name from sqlite_schema where type = 'table' order by name <> 'sqlite_sequence'",
    );
    for (const { name: table } of tables.all()) {
      const columns = source.prepare(`select * from "${table}"`).columns();
      const insert = target.prepare(`insert or ignore into "${table}" values (${columns.map(() => '?')})`);
      const isWhole = readTable(source, table, (row) => {
        result.rows += Number(insert.run(...row).changes);
      });
      if (!isWhole) result.damaged.add(table);
    }
    if (result.damaged.has('schema_versions')) throw new Error('malformed database schema');
    target.exec('commit');
    return result;
  } finally {
    closeSqlite(source);
    closeSqlite(target);
  }
}

/**
 * Reads in key order up to a damaged page, seeks ever further until it finds a row behind that page, and reads on from
 * that row in both directions. Returns whether it met no damage.
 */
function readTable(source: DatabaseSyncInstance, table: string, keep: (row: RawRow) => void): boolean {
  const key = keyOf(source, table);
  const bound = (operator: string, values: RawRow): string =>
    values.length === 0 ? 'true' : `(${key.slice(0, values.length)}) ${operator} (${values.map(() => '?')})`;

  /** The rows strictly between two keys, each after its own key. An empty key is the table's edge. */
  function select(from: RawRow, to: RawRow, direction: Direction): IterableIterator<RawRow> {
    const [low, high] = direction > 0 ? [from, to] : [to, from];
    const order = key.map((column) => `${column} ${direction > 0 ? 'asc' : 'desc'}`);
    const statement = source.prepare(
      `select ${key}, * from "${table}" not indexed where ${bound('>', low)} and ${bound('<', high)} order by ${order}`,
    );
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    return statement.iterate(...low, ...high);
  }

  function take(row: RawRow): RawRow {
    keep(row.slice(key.length));
    return row.slice(0, key.length);
  }

  function read(from: RawRow, to: RawRow, direction: Direction, mayTurn = true): boolean {
    let last = from;
    const reachedEnd = unlessDamaged(() => {
      for (const row of select(from, to, direction)) last = take(row);
      return true;
    });
    if (reachedEnd) return true;
    const back = direction > 0 ? -1 : 1;
    for (const further of keysBeyond(last, direction)) {
      const row = unlessDamaged(() => {
        const [first] = select(further, to, direction);
        return first;
      });
      if (!row) continue;
      const found = take(row);
      read(found, last, back, false);
      read(found, to, direction);
      return false;
    }
    if (mayTurn || last !== from) read(to, last, back, false);
    return false;
  }

  return read([], [], 1);
}

/** The columns that order the table on disk. */
function keyOf(source: DatabaseSyncInstance, table: string): string[] {
  if (!source.prepare('select wr from pragma_table_list(?)').get(table).wr) return ['rowid'];
  const columns = source.prepare('select name from pragma_table_info(?) where pk > 0 order by pk').all(table);
  return columns.map(({ name }) => `"${name}"`);
}

/** Beginnings of keys, each a tenth further than the last, so that few good pages are jumped. */
function* keysBeyond(key: RawRow, direction: Direction): Generator<RawRow> {
  for (const [index, value] of [...(key.length > 0 ? key : [0n]).entries()].reverse()) {
    if (typeof value !== 'bigint') continue;
    for (let step = 1n; step < 2n ** 53n; step += 1n + step / 10n) {
      yield [...key.slice(0, index), value + step * BigInt(direction)];
    }
  }
}

function unlessDamaged<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}
