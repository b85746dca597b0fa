import { existsSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { type KyselyConfig, SqliteDialect, SqliteQueryCompiler, type SqliteStatement } from 'kysely';
import { errorMessage, UserError } from '../../common/errors.js';
import { isDamage } from './damage.js';
import { toColumn } from './sql-helpers.js';

const MAX_CACHED_STATEMENTS = 500;

/** Larger pages multiply what a fleet's small batches write; smaller ones hold a single stack trace each. */
export const PAGE_BYTES = 8192;

/** What must be set before a database's first table. */
export const LAYOUT: string = `pragma page_size = ${PAGE_BYTES}; pragma auto_vacuum = incremental`;

/** The write-ahead log is copied into the database at the first size, and then cut to the second. */
export const CHECKPOINT_BYTES: number = 16 * 1024 * 1024;
export const MAX_WAL_BYTES: number = 32 * 1024 * 1024;

export function sqliteFile(dataDir: string): string {
  return join(dataDir, 'server-doctor.db');
}

export function existingSqliteFile(dataDir: string): string {
  if (existsSync(sqliteFile(dataDir))) return sqliteFile(dataDir);
  throw new UserError(
    `No database can be read in ${dataDir}. Name the backend's data folder with --data-dir, and run as its owner.`,
  );
}

/** The library is optional and loaded only here, so that all else installs and runs where its binary cannot. */
export function openSqlite(file: string, timeout = 5000): DatabaseSyncInstance {
  let library: typeof import('@photostructure/sqlite');
  try {
    library = createRequire(import.meta.url)('@photostructure/sqlite');
  } catch (error) {
    throw new UserError(
      `Cannot load SQLite (${errorMessage(error).split('\n')[0]}). Its prebuilt binary needs x64 or arm64, and on Linux ` +
        'glibc 2.29 or newer, or musl, and npm must not omit optional packages. Elsewhere, run the backend in the ' +
        'Docker image, or on PostgreSQL with --database-url. The forwarder does not need it.',
    );
  }
  return new library.DatabaseSync(file, { timeout });
}

export function closeSqlite(database: DatabaseSyncInstance): void {
  try {
    // SQLite would do this itself, but only once every statement has been garbage collected.
    database.exec('pragma busy_timeout = 0; pragma wal_checkpoint(truncate)');
  } catch {
    // The log stays, and the next start reads it.
  }
  database.close();
}

// The code's names are camelCase and the database's snake_case. This compiler and `adapt` translate them, since
// Kysely's CamelCasePlugin copies every query and every row, which cost the detectors a tenth of their CPU.
class SnakeCaseCompiler extends SqliteQueryCompiler {
  protected override sanitizeIdentifier(name: string): string {
    return super.sanitizeIdentifier(toColumn(name));
  }
}

/** `onDamage` hears of every statement that meets a damaged page, whatever its caller does about it. */
export function sqliteConfig(dataDir: string, onDamage?: () => void): KyselyConfig {
  // SQLite gives its journal files the mode of this one. Closing a file drops the process's locks on it, so only if new.
  if (!existsSync(sqliteFile(dataDir))) writeFileSync(sqliteFile(dataDir), '', { flag: 'a', mode: 0o600 });
  const database = openSqlite(sqliteFile(dataDir));
  database.exec(`
    ${LAYOUT};
    pragma journal_mode = wal;
    pragma synchronous = full;
    pragma wal_autocheckpoint = ${CHECKPOINT_BYTES / PAGE_BYTES};
    pragma journal_size_limit = ${MAX_WAL_BYTES};
    pragma cache_size = -32768;
  `);
  const statements = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    // A statement remembers its columns, which a migration may change.
    if (statements.size >= MAX_CACHED_STATEMENTS || text.startsWith('alter ')) statements.clear();
    // A transaction that reads first cannot wait for another process's write, so take the lock at the start.
    const statement = statements.get(text) ?? adapt(database, text === 'begin' ? 'begin immediate' : text, onDamage);
    statements.set(text, statement);
    return statement;
  };
  const dialect = new SqliteDialect({
    database: {
      prepare,
      // A full disk rolls the transaction back by itself. Unless Kysely sees that, its own failed rollback hides the cause.
      get inTransaction(): boolean {
        return database.isTransaction;
      },
      close: () => closeSqlite(database),
    },
  });
  return { dialect: Object.assign(dialect, { createQueryCompiler: () => new SnakeCaseCompiler() }) };
}

function adapt(database: DatabaseSyncInstance, text: string, onDamage?: () => void): SqliteStatement {
  const statement = database.prepare(text);
  statement.setReturnArrays(true);
  const columns = statement.columns().map(({ name }) => name);
  const fields = columns.map((name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()));
  const toRow = (values: unknown[]): Record<string, unknown> => {
    const row: Record<string, unknown> = {};
    for (let index = 0; index < fields.length; index++) row[fields[index] as string] = values[index];
    return row;
  };
  const watched = <T>(execute: () => T): T => {
    try {
      return execute();
    } catch (error) {
      if (isDamage(error)) onDamage?.();
      throw error;
    }
  };
  return {
    // Only a reader is stepped to its end, which incremental_vacuum needs although it has no columns.
    reader: fields.length > 0 || text.startsWith('pragma'),
    all: (parameters) => watched(() => statement.all(...parameters).map(toRow)),
    run: (parameters) => watched(() => statement.run(...parameters)),
    // Only a copy to PostgreSQL streams, and it wants the columns' own names.
    *iterate(parameters: readonly unknown[]): IterableIterator<unknown> {
      for (const values of statement.iterate(...parameters))
        yield Object.fromEntries(columns.map((name, index) => [name, values[index]]));
    },
  };
}
