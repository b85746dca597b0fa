import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type DatabaseSyncInstance } from '@photostructure/sqlite';
import { type Dialect, SqliteDialect, type SqliteStatement } from 'kysely';
import { UserError } from '../../common/errors.js';

const MAX_CACHED_STATEMENTS = 500;

function sqliteFile(dataDir: string): string {
  return join(dataDir, 'server-doctor.db');
}

export function existingSqliteFile(dataDir: string): string {
  if (existsSync(sqliteFile(dataDir))) return sqliteFile(dataDir);
  throw new UserError(
    `No database can be read in ${dataDir}. Name the backend's data folder with --data-dir, and run as its owner.`,
  );
}

export function sqliteDialect(dataDir: string): Dialect {
  // SQLite gives its journal files the mode of this one. Closing a file drops the process's locks on it, so only if new.
  if (!existsSync(sqliteFile(dataDir))) writeFileSync(sqliteFile(dataDir), '', { flag: 'a', mode: 0o600 });
  const database = new DatabaseSync(sqliteFile(dataDir), { timeout: 5000 });
  // Larger pages multiply what a fleet's small batches write; smaller ones hold a single stack trace each.
  database.exec(`
    pragma page_size = 8192;
    pragma auto_vacuum = incremental;
    pragma journal_mode = wal;
    pragma synchronous = full;
    pragma wal_autocheckpoint = 2000;
    pragma journal_size_limit = ${32 * 1024 * 1024};
    pragma cache_size = -32768;
  `);
  const statements = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    if (statements.size >= MAX_CACHED_STATEMENTS) statements.clear();
    // A transaction that reads first cannot wait for another process's write, so take the lock at the start.
    const statement = statements.get(text) ?? adapt(database, text === 'begin' ? 'begin immediate' : text);
    statements.set(text, statement);
    return statement;
  };
  return new SqliteDialect({
    database: {
      prepare,
      // A full disk rolls the transaction back by itself. Unless Kysely sees that, its own failed rollback hides the cause.
      get inTransaction(): boolean {
        return database.isTransaction;
      },
      close(): void {
        try {
          // SQLite would do this itself, but only once every statement has been garbage collected.
          database.exec('pragma busy_timeout = 0; pragma wal_checkpoint(truncate)');
        } catch {
          // The log stays, and the next start reads it.
        }
        database.close();
      },
    },
  });
}

function adapt(database: DatabaseSyncInstance, text: string): SqliteStatement {
  const statement = database.prepare(text);
  return {
    // Only a reader is stepped to its end, which incremental_vacuum needs although it has no columns.
    reader: statement.columns().length > 0 || text.startsWith('pragma'),
    all: (parameters) => statement.all(...parameters),
    run: (parameters) => statement.run(...parameters),
    iterate: (parameters) => statement.iterate(...parameters),
  };
}
