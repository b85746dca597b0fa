import type { Generated } from 'kysely';

/** The other tables do not refer to `rules` by a key, so that removing a rule fails no batch that matched it. */
export interface RuleTables {
  rules: {
    id: Generated<number>;
    name: string;
    /** The JSON of a RuleDefinition. */
    definition: string;
    createdAt: number;
    /** Why it is no longer applied. */
    problem: string | null;
  };
  /** The events of one request that match one rule. */
  ruleMatches: {
    serverId: number;
    ruleId: number;
    receivedAt: number;
    lastAt: number;
    /** The JSON of a list of Hit, at most one a second. */
    hits: string;
  };
  /** The newest match, which outlives retention, since a rule may wait for a monthly job. */
  ruleLastMatches: { serverId: number; ruleId: number; at: number };
}
