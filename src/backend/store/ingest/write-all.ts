import { type Compilable, CompiledQuery } from 'kysely';
import { chunks } from '../sql-helpers.js';
import type { Store } from '../store.js';

/** Their parameters together must stay under PostgreSQL's 65,535. */
const WRITES_PER_STATEMENT = 6;

/** Runs writes that touch different rows. On PostgreSQL they share a round trip, which costs more than most of them. */
export async function writeAll({ db, dialect }: Store, writes: Compilable[]): Promise<void> {
  const queries = writes.map((write) => write.compile());
  for (const query of dialect === 'sqlite' ? queries : [...chunks(queries, WRITES_PER_STATEMENT)].map(asOne)) {
    await db.executeQuery(query);
  }
}

function asOne(queries: CompiledQuery[]): CompiledQuery {
  const parameters: unknown[] = [];
  const steps = queries.map((query, index) => {
    const renumbered = query.sql.replace(/\$(\d+)/g, (_, position) => `$${Number(position) + parameters.length}`);
    parameters.push(...query.parameters);
    return `write${index} as (${renumbered})`;
  });
  return CompiledQuery.raw(`with ${steps.join()} select`, parameters);
}
