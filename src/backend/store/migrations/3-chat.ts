import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, required } from './columns.js';

export async function createChatTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  await db.schema
    .createTable('chatTurns')
    .$call(generatedId(dialect))
    .addColumn('sessionId', 'text', required)
    .addColumn('at', 'bigint', required)
    .addColumn('question', 'text', required)
    .addColumn('answer', 'text', required)
    .execute();
}
