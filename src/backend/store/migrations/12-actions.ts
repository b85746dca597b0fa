import { type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import { ownedByServer, required } from './columns.js';

export async function createActionTable(db: Kysely<Database>): Promise<void> {
  await db.schema
    .createTable('actions')
    .addColumn('id', 'text', (column) => column.primaryKey())
    .addColumn('serverId', 'integer', ownedByServer)
    .addColumn('container', 'text', required)
    .addColumn('source', 'text')
    .addColumn('action', 'text', required)
    .addColumn('reason', 'text', required)
    .addColumn('state', 'text', required)
    .addColumn('expiresAt', 'bigint', required)
    .addColumn('proposedBy', 'text', required)
    .addColumn('proposedAt', 'bigint', required)
    .addColumn('decidedBy', 'text')
    .addColumn('decidedAt', 'bigint')
    .addColumn('runnerId', 'text')
    .addColumn('startedAt', 'bigint')
    .addColumn('finishedAt', 'bigint')
    .addColumn('message', 'text')
    .execute();
  await db.schema.createIndex('actions_by_expiry').on('actions').columns(['serverId', 'expiresAt']).execute();
  await sql`create index incidents_of_actions on incidents ("end") where kind = 'action'`.execute(db);
}
