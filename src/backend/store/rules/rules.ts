import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';

/** Which events a rule is about. It has `text` or `pattern`. */
export interface RuleFilter {
  text?: string;
  pattern?: string;
  /** Globs of names; empty for all servers. */
  servers: string[];
  source?: string;
}

export type RuleCondition = { count: number; withinMs: number } | { absentForMs: number };

export type RuleDefinition = RuleFilter & RuleCondition & { severity: 'warning' | 'critical' };

export type Rule = RuleDefinition & {
  /** Never reused. */
  id: number;
  name: string;
  createdAt: number;
  /** Why it is no longer applied. */
  problem: string | null;
};

export async function listRules(db: Kysely<Database>): Promise<Rule[]> {
  const rows = await db.selectFrom('rules').selectAll().orderBy('id').execute();
  return rows.map(({ definition, ...row }) => ({ ...row, ...(JSON.parse(definition) as RuleDefinition) }));
}

/** Undefined when the name is taken. */
export async function createRule(
  db: Kysely<Database>,
  name: string,
  definition: RuleDefinition,
  createdAt: number,
): Promise<Rule | undefined> {
  const created = await db
    .insertInto('rules')
    .values({ name, definition: JSON.stringify(definition), createdAt })
    .onConflict((conflict) => conflict.column('name').doNothing())
    .returning('id')
    .executeTakeFirst();
  return created && { id: created.id, name, createdAt, problem: null, ...definition };
}

/** Retention deletes its matches. */
export async function removeRule(db: Kysely<Database>, id: number): Promise<void> {
  await db.deleteFrom('rules').where('id', '=', id).execute();
  await db.deleteFrom('ruleLastMatches').where('ruleId', '=', id).execute();
}

/** False when it is suspended already, or gone. */
export async function suspendRule(db: Kysely<Database>, id: number, problem: string): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('rules')
    .set({ problem })
    .where('id', '=', id)
    .where('problem', 'is', null)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}
