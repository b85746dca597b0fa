import { type Compilable, CompiledQuery, type Insertable, type RawBuilder, type SelectQueryBuilder, sql } from 'kysely';
import type { Database } from './schema.js';
import type { Store } from './store.js';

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

// Building a query with Kysely costs more than SQLite takes to run it. So those that every request or sweep runs are plain text.

const columns = new Map<string, string>();

export function toColumn(name: string): string {
  if (!columns.has(name))
    columns.set(
      name,
      name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    );
  return columns.get(name) as string;
}

/** `text` has a `?` for each parameter. */
export function rawQuery({ dialect }: Pick<Store, 'dialect'>, text: string, parameters: unknown[]): CompiledQuery {
  let position = 0;
  return CompiledQuery.raw(dialect === 'postgres' ? text.replaceAll('?', () => `$${++position}`) : text, parameters);
}

/** As `rawQuery`, but an array fills a list such as `in (?)`. It must not be empty. */
export async function selectRows<Row>(store: Store, text: string, parameters: unknown[]): Promise<Row[]> {
  let position = 0;
  const listed = text.replaceAll('?', () => {
    const parameter = parameters[position++];
    return Array.isArray(parameter) ? `?${',?'.repeat(parameter.length - 1)}` : '?';
  });
  return (await store.db.executeQuery<Row>(rawQuery(store, listed, ([] as unknown[]).concat(...parameters)))).rows;
}

/** How an upsert combines the value that is stored with the one that it brings. */
type Combine = (kept: string, added: string) => string;

export const total: Combine = (kept, added) => `${kept} + ${added}`;
export const latest: Combine = (_, added) => added;
export const least: Combine = (kept, added) => `case when ${added} < ${kept} then ${added} else ${kept} end`;
export const greatest: Combine = (kept, added) => `case when ${added} > ${kept} then ${added} else ${kept} end`;

/**
 * Returns the function that makes the writes for some rows, which must all have the same fields. With no key, a row that
 * is already stored stays as it is.
 */
export function createUpsert<Table extends keyof Database>(
  table: Table,
  key: readonly (keyof Database[Table] & string)[] = [],
  combines: { [Column in keyof Database[Table]]?: Combine } = {},
  updateIf = 'true',
): (store: Store, rows: Insertable<Database[Table]>[]) => Compilable[] {
  const assignments = Object.entries(combines as Record<string, Combine>).map(
    ([name, combine]) =>
      `${toColumn(name)} = ${combine(`${toColumn(table)}.${toColumn(name)}`, `excluded.${toColumn(name)}`)}`,
  );
  const update = `(${key.map(toColumn).join()}) do update set ${assignments.join()} where ${updateIf}`;
  const onConflict = `on conflict ${key.length > 0 ? update : 'do nothing'}`;
  let names: string[] | undefined;
  let into = '';
  return (store, rows) =>
    [...chunks(rows as Record<string, unknown>[])].map((chunk) => {
      names ??= Object.keys(chunk[0] ?? {});
      into ||= `insert into ${toColumn(table)} (${names.map(toColumn).join()})`;
      const values = Array(chunk.length)
        .fill(`(?${',?'.repeat(names.length - 1)})`)
        .join();
      const parameters: unknown[] = [];
      for (const row of chunk) for (const name of names) parameters.push(row[name]);
      return { compile: () => rawQuery(store, `${into} values ${values} ${onConflict}`, parameters) };
    });
}
