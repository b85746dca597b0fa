import type { ColumnDefinitionBuilder, CreateTableBuilder } from 'kysely';
import type { Dialect } from '../store.js';

// 'bigint', 'integer', 'double precision' and 'text' mean the same in both dialects.

export const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

/** For small tables: their rows go when the server is removed. */
export const ownedByServer = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder =>
  column.notNull().references('servers.id').onDelete('cascade');

/** For `$call`: adds `id`, a primary key that the database assigns and never reuses. */
export function generatedId(
  dialect: Dialect,
): <T extends string>(table: CreateTableBuilder<T>) => CreateTableBuilder<T, 'id'> {
  return (table) =>
    dialect === 'sqlite'
      ? table.addColumn('id', 'integer', (column) => column.primaryKey().autoIncrement())
      : table.addColumn('id', 'serial', (column) => column.primaryKey());
}
