import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Gauge } from '../store/alerts/readings.js';
import type { Kind, Phase } from './notice.js';

/** Something that is wrong, or was a short while ago. */
export interface Condition {
  kind: Kind;
  since: number;
  toldAt: number;
  repeats: number;
  /** How often it has come back soon after recovering. */
  relapses: number;
  /** Since when it has looked fine. */
  goodSince?: number;
  recoveredAt?: number;
  /** Of an error group: its events before it began and at `toldAt`, and its usual number in a window. */
  counts?: { before: number; told: number; usual: number };
}

/** What a server's alerts have said so far. */
/** What a condition is kept under. `subject` is a probe, a scope, a mount or a fingerprint. */
export function conditionKey(about: Gauge | 'group', subject: string): string {
  return `${about} ${subject}`;
}

export interface AlertState {
  conditions: Record<string, Condition>;
  /** Backlog up to this event and this arrival has been summarised. While more is coming, it has got as far as `seenSeq`. */
  backlog: { seq: number; arrival: number; waitingSince?: number; seenSeq?: number };
}

export interface Change {
  phase: Exclude<Phase, 'past'>;
  condition: Condition;
  /** When it was last told, before this. */
  previouslyAt: number;
}

const FIRST_REPEAT_MS = 10 * MINUTE_MS;
const LONGEST_REPEAT_MS = 24 * HOUR_MS;
const RELAPSE_MS = 30 * MINUTE_MS;
const REMEMBER_RECOVERED_MS = 6 * HOUR_MS;
/** For a condition that gets no more readings, such as that of a probe that was removed. */
const REMEMBER_OPEN_MS = 3 * LONGEST_REPEAT_MS;

/** A flapping condition must look fine for this long before its recovery is told. Bad news is never held back. */
export const STEADY_MS: number = 10 * MINUTE_MS;

export function isFlapping({ relapses }: Condition): boolean {
  return relapses >= 2;
}

export function isOpen(condition: Condition | undefined): condition is Condition {
  return condition !== undefined && condition.recoveredAt === undefined;
}

export function parseState(saved: string | null, now: number): AlertState {
  const state: AlertState = saved ? JSON.parse(saved) : { conditions: {}, backlog: { seq: 0, arrival: 0 } };
  for (const [key, { recoveredAt, toldAt }] of Object.entries(state.conditions)) {
    if (now - toldAt > (recoveredAt ? REMEMBER_RECOVERED_MS : REMEMBER_OPEN_MS)) delete state.conditions[key];
  }
  return state;
}

/** Records that a condition holds, and returns what there is to tell, if anything. */
export function observeTrouble(
  { conditions }: AlertState,
  key: string,
  onset: Pick<Condition, 'kind' | 'since'>,
  now: number,
): Change | undefined {
  const known = conditions[key];
  if (!isOpen(known)) {
    const earlier = conditions[key];
    const relapses = earlier && now - earlier.toldAt < RELAPSE_MS ? earlier.relapses + 1 : 0;
    const condition = { ...onset, toldAt: now, repeats: 0, relapses };
    conditions[key] = condition;
    return { phase: 'start', condition, previouslyAt: now };
  }
  known.goodSince = undefined;
  const previouslyAt = known.toldAt;
  if (now - previouslyAt < Math.min(FIRST_REPEAT_MS * 3 ** known.repeats, LONGEST_REPEAT_MS)) return undefined;
  known.repeats += 1;
  known.toldAt = now;
  return { phase: 'repeat', condition: known, previouslyAt };
}

export function observeCalm({ conditions }: AlertState, key: string, now: number): Change | undefined {
  const known = conditions[key];
  if (!isOpen(known)) return undefined;
  known.goodSince ??= now;
  if (isFlapping(known) && now - known.goodSince < STEADY_MS) return undefined;
  const previouslyAt = known.toldAt;
  known.recoveredAt = now;
  known.toldAt = now;
  return { phase: 'recovery', condition: known, previouslyAt };
}

/** How long it has lasted, or did. */
export function durationOf({ since, goodSince }: Condition, now: number): number {
  return Math.max(0, (goodSince ?? now) - since);
}
