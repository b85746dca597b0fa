import type { Hit } from '../store/rules/matches.js';
import type { RuleFilter } from '../store/rules/rules.js';

interface RuleBurst {
  start: number;
  /** When the count was first reached. */
  firesAt: number;
  last: Hit;
}

interface Absence {
  start: number;
  /** Null while it lasts. */
  end: number | null;
}

/**
 * A burst runs from the first of `count` matches within `withinMs` to the last match that makes so many. It is over once
 * `withinMs` has passed without such a match. `hits` are oldest first.
 */
export function findRuleBursts(hits: Hit[], { count, withinMs }: { count: number; withinMs: number }): RuleBurst[] {
  const bursts: RuleBurst[] = [];
  let first = 0;
  let inWindow = 0;
  for (const hit of hits) {
    const [at, matches] = hit;
    inWindow += matches;
    for (; at - (hits[first] as Hit)[0] > withinMs; first++) inWindow -= (hits[first] as Hit)[1];
    if (inWindow < count) continue;
    const current = bursts.at(-1);
    if (current && at - current.last[0] <= withinMs) current.last = hit;
    else bursts.push({ start: (hits[first] as Hit)[0], firesAt: at, last: hit });
  }
  return bursts;
}

/** An absence starts `absentForMs` after a match, or after `since`, and ends with the next match. `times` are oldest first. */
export function findAbsences(times: number[], absentForMs: number, since: number, now: number): Absence[] {
  const absences: Absence[] = [];
  let previous = since;
  for (const at of [...times, null]) {
    if ((at ?? now) - previous > absentForMs) absences.push({ start: previous + absentForMs, end: at });
    previous = Math.max(previous, at ?? now);
  }
  return absences;
}

/**
 * Whether a server is watched for a rule's absence. A rule that names no servers is about those that have logged its text,
 * or one server's nightly job would be missed on all the others. Until any has, it is about all.
 */
export function expectsMatches({ servers }: RuleFilter, isSeenHere: boolean, isSeenAnywhere: boolean): boolean {
  return servers.length > 0 || isSeenHere || !isSeenAnywhere;
}
