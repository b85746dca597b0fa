import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, ownedByServer, required } from './columns.js';

export async function createRuleTables({ schema }: Kysely<Database>, dialect: Dialect): Promise<void> {
  const statements = [
    schema
      .createTable('rules')
      .$call(generatedId(dialect))
      .addColumn('name', 'text', (column) => column.notNull().unique())
      .addColumn('definition', 'text', required)
      .addColumn('createdAt', 'bigint', required)
      .addColumn('problem', 'text'),
    schema
      .createTable('ruleMatches')
      .addColumn('serverId', 'integer', required)
      .addColumn('ruleId', 'integer', required)
      .addColumn('receivedAt', 'bigint', required)
      .addColumn('lastAt', 'bigint', required)
      .addColumn('hits', 'text', required),
    schema.createIndex('rule_matches_by_time').on('ruleMatches').columns(['serverId', 'ruleId', 'lastAt']),
    schema.createIndex('rule_matches_by_arrival').on('ruleMatches').columns(['serverId', 'receivedAt']),
    schema
      .createTable('ruleLastMatches')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('ruleId', 'integer', required)
      .addColumn('at', 'bigint', required)
      .addPrimaryKeyConstraint('rule_last_matches_key', ['serverId', 'ruleId']),
  ];
  for (const statement of statements) await statement.execute();
}
