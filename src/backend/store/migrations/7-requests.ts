import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import { required } from './columns.js';

export async function createRequestTables(db: Kysely<Database>): Promise<void> {
  await db.schema
    .createTable('requestCounts')
    .addColumn('serverId', 'integer', required)
    .addColumn('kind', 'text', required)
    .addColumn('spanMs', 'integer', required)
    .addColumn('start', 'bigint', required)
    .addColumn('source', 'text', required)
    .addColumn('receivedAt', 'bigint', required)
    .addColumn('routes', 'text', required)
    .addColumn('histograms', 'text', required)
    .addPrimaryKeyConstraint('request_counts_key', ['serverId', 'kind', 'spanMs', 'start', 'source'])
    .execute();
  await db.schema
    .createIndex('request_counts_by_received_at')
    .on('requestCounts')
    .columns(['serverId', 'receivedAt'])
    .execute();
}
