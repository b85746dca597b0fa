import { type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, required } from './columns.js';

/** Adds empty tables only, so that a large database opens at once. Its rows are sealed in the background. */
export async function createBlockTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  const bytes = dialect === 'sqlite' ? 'blob' : 'bytea';
  // Ids are compared by their bytes, whatever the database's locale.
  const id = dialect === 'sqlite' ? 'text' : sql`text collate "C"`;
  const clustered = dialect === 'sqlite' ? sql`without rowid` : sql``;

  let blocks = db.schema.createTable('blocks').$call(generatedId(dialect)).addColumn('serverId', 'integer', required);
  for (const name of ['firstSeq', 'lastSeq', 'firstAt', 'lastAt', 'firstReceivedAt', 'lastReceivedAt']) {
    blocks = blocks.addColumn(name, 'bigint', required);
  }
  const statements = [
    // SQLite reads a row from its start, so the large columns come last.
    blocks
      .addColumn('textBytes', 'integer', required)
      .addColumn('storedBytes', 'integer', required)
      .addColumn('filter', bytes, required)
      // A zeroed page at the filter's end would pass for "no match". It spoils this JSON too, which shows.
      .addColumn('counts', 'text', required)
      .addColumn('data', bytes, required),
    db.schema.createIndex('blocks_by_seq').on('blocks').columns(['serverId', 'lastSeq', 'firstSeq']),
    db.schema.createIndex('blocks_by_id').on('blocks').columns(['serverId', 'id', 'lastSeq', 'firstSeq']),
    db.schema
      .createTable('sealedIdRanges')
      .addColumn('serverId', 'integer', required)
      .addColumn('stream', id, required)
      .addColumn('lastId', id, required)
      .addColumn('blockId', 'integer', required)
      .addColumn('firstId', id, required)
      .addPrimaryKeyConstraint('sealed_id_ranges_key', ['serverId', 'stream', 'lastId', 'blockId'])
      .modifyEnd(clustered),
    db.schema
      .createTable('sealedIds')
      .addColumn('serverId', 'integer', required)
      .addColumn('eventId', id, required)
      .addPrimaryKeyConstraint('sealed_ids_key', ['serverId', 'eventId'])
      .modifyEnd(clustered),
  ];
  for (const statement of statements) await statement.execute();
  if (dialect === 'postgres') {
    // Or PostgreSQL tries to compress them again.
    await sql`alter table blocks alter filter set storage external, alter data set storage external`.execute(db);
  }
}
