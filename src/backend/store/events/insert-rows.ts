import { CompiledQuery } from 'kysely';
import type { EventsTable } from '../schema.js';
import { chunks } from '../sql-helpers.js';
import type { Store } from '../store.js';

const INSERT =
  'insert into events (server_id, seq, ts, at, received_at, severity, fingerprint, event_id, source, message)';
const COLUMNS = [
  'serverId',
  'seq',
  'ts',
  'at',
  'receivedAt',
  'severity',
  'fingerprint',
  'eventId',
  'source',
  'message',
] as const;

const POSTGRES_ROWS = `select * from unnest($1::int[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::int[],
  $7::text[], $8::text[], $9::text[], $10::text[])`;

const SQLITE_ROW = `(${COLUMNS.map(() => '?').join()})`;

/** Raw, since building this query costs more than running it. */
export async function insertRows({ db, dialect }: Store, events: EventsTable[]): Promise<void> {
  for (const chunk of chunks(events, dialect === 'sqlite' ? 64 : 5000)) {
    await db.executeQuery(dialect === 'sqlite' ? sqliteInsert(chunk) : postgresInsert(chunk));
  }
}

function sqliteInsert(events: EventsTable[]): CompiledQuery {
  const parameters: unknown[] = [];
  for (const event of events) for (const column of COLUMNS) parameters.push(event[column]);
  return CompiledQuery.raw(`${INSERT} values ${events.map(() => SQLITE_ROW).join()}`, parameters);
}

function postgresInsert(events: EventsTable[]): CompiledQuery {
  const parameters = COLUMNS.map((column) => events.map((event) => event[column]));
  return CompiledQuery.raw(`${INSERT} ${POSTGRES_ROWS}`, parameters);
}
