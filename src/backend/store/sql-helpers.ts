import { type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Database } from './schema.js';

/** Rows for one statement: far below either database's limit on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* chunks<T>(items: T[], size: number = ROWS_PER_STATEMENT): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

export async function countRows<Table extends keyof Database>(
  rows: SelectQueryBuilder<Database, Table, object>,
): Promise<number> {
  const counted = await rows.select(sql<number>`count(*)`.as('count')).$castTo<{ count: number }>().executeTakeFirst();
  return counted?.count ?? 0;
}

type Merge = (column: string) => RawBuilder<number>;

/** Ways to merge a column of `table` with the row that an upsert brings. */
export function merging(table: string): { sum: Merge; least: Merge; greatest: Merge } {
  const merge =
    (combine: (kept: RawBuilder<unknown>, added: RawBuilder<unknown>) => RawBuilder<number>): Merge =>
    (column) =>
      combine(sql.ref(`${table}.${column}`), sql.ref(`excluded.${column}`));
  return {
    sum: merge((kept, added) => sql`${kept} + ${added}`),
    least: merge((kept, added) => sql`case when ${added} < ${kept} then ${added} else ${kept} end`),
    greatest: merge((kept, added) => sql`case when ${added} > ${kept} then ${added} else ${kept} end`),
  };
}
