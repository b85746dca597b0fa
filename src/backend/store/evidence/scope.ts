import { type RawBuilder, sql } from 'kysely';
import type { TimeRange } from '../../diagnosis/types.js';
import type { Store } from '../store.js';

/** One server's rows. Their times are read, and returned, as `shiftMs` later than stored. */
export interface EvidenceScope {
  store: Store;
  serverId: number;
  shiftMs: number;
}

export function shifted({ shiftMs }: EvidenceScope, column: string): RawBuilder<number> {
  return sql<number>`(${sql.ref(column)} + ${shiftMs})`;
}

/** The start of the step that the column's time is in. */
export function stepStart(scope: EvidenceScope, column: string, stepMs: number): RawBuilder<number> {
  return sql<number>`(${shifted(scope, column)} - ${shifted(scope, column)} % ${stepMs})`;
}

export function within(
  { serverId, shiftMs }: EvidenceScope,
  column: string,
  { since, until }: TimeRange,
): RawBuilder<boolean> {
  return sql<boolean>`server_id = ${serverId} and ${sql.ref(column)} between ${since - shiftMs} and ${until - shiftMs}`;
}
