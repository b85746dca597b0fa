import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import { required } from './columns.js';

/** OAuth grants, and whose each chat turn is and how it ended. */
export async function createGrantTables({ schema }: Kysely<Database>): Promise<void> {
  const statements = [
    schema
      .createTable('grants')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('approvedBy', 'text', (column) => column.notNull().references('tokens.id').onDelete('cascade'))
      .addColumn('name', 'text', required)
      .addColumn('clientId', 'text', required)
      .addColumn('redirectUri', 'text', required)
      .addColumn('resource', 'text', required)
      .addColumn('codeChallenge', 'text', required)
      .addColumn('codeHash', 'text', (column) => column.notNull().unique())
      .addColumn('familyHash', 'text', (column) => column.unique())
      .addColumn('refreshHash', 'text')
      .addColumn('createdAt', 'bigint', required)
      .addColumn('expiresAt', 'bigint', required),
    schema
      .createTable('accessTokens')
      .addColumn('hash', 'text', (column) => column.primaryKey())
      .addColumn('grantId', 'text', (column) => column.notNull().references('grants.id').onDelete('cascade'))
      .addColumn('expiresAt', 'bigint', required),
    schema.alterTable('chatTurns').addColumn('tokenId', 'text'),
    schema.alterTable('chatTurns').addColumn('problem', 'text'),
  ];
  for (const statement of statements) await statement.execute();
}
