import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, ownedByServer, required } from './columns.js';

export async function createAlertTables({ schema }: Kysely<Database>, dialect: Dialect): Promise<void> {
  const statements = [
    schema
      .createTable('alertSettings')
      .addColumn('serverId', 'integer', (column) => ownedByServer(column).primaryKey())
      .addColumn('thresholds', 'text', required),
    schema
      .createTable('alertMutes')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('fingerprint', 'text', required)
      .addColumn('until', 'bigint')
      .addPrimaryKeyConstraint('alert_mutes_key', ['serverId', 'fingerprint']),
    schema
      .createTable('alertStates')
      .addColumn('serverId', 'integer', (column) => ownedByServer(column).primaryKey())
      .addColumn('version', 'integer', required)
      .addColumn('state', 'text', required),
    schema
      .createTable('alertOutbox')
      .$call(generatedId(dialect))
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('notice', 'text', required)
      .addColumn('aboutLogs', 'integer', required)
      .addColumn('createdAt', 'bigint', required)
      .addColumn('dueAt', 'bigint', required)
      .addColumn('sentAt', 'bigint'),
    schema.createIndex('alert_outbox_by_server').on('alertOutbox').columns(['serverId', 'sentAt', 'dueAt']),
    schema
      .createTable('alertChannels')
      .addColumn('key', 'text', (column) => column.primaryKey())
      .addColumn('notBefore', 'bigint', required)
      .addColumn('failures', 'integer', required)
      .addColumn('problem', 'text')
      .addColumn('stopped', 'integer', required),
  ];
  for (const statement of statements) await statement.execute();
}
