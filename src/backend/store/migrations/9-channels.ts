import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, required } from './columns.js';

export async function createChannelTables({ schema }: Kysely<Database>, dialect: Dialect): Promise<void> {
  const statements = [
    schema
      .createTable('channels')
      .$call(generatedId(dialect))
      .addColumn('kind', 'text', required)
      .addColumn('name', 'text', required)
      .addColumn('url', 'text', (column) => column.notNull().unique())
      .addColumn('servers', 'text', required)
      .addColumn('createdAt', 'bigint', required),
    schema
      .createTable('deliveries')
      .$call(generatedId(dialect))
      .addColumn('channelId', 'integer', (column) => column.references('channels.id').onDelete('cascade'))
      .addColumn('serverId', 'integer', (column) => column.references('servers.id').onDelete('cascade'))
      .addColumn('serverName', 'text')
      .addColumn('notice', 'text', required)
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('deliveries_by_channel').on('deliveries').columns(['channelId', 'serverId', 'createdAt']),
    schema.alterTable('alertChannels').addColumn('updatedAt', 'bigint', (column) => column.notNull().defaultTo(0)),
  ];
  for (const statement of statements) await statement.execute();
}
