import type { Finding, TimelineEntry } from '../types.js';

/** How near to a cause a kind of finding usually is. Lower comes first. */
export const Standing = {
  /** Memory or disk has run out, which makes everything else fail. */
  exhausted: 0,
  errors: 1,
  /** Health checks, restarts and pressure say that something is wrong, seldom what. */
  outage: 2,
  strain: 3,
  aside: 4,
} as const;

/** A finding, with what the diagnosis needs to place it. */
export interface Clue extends Finding {
  standing: (typeof Standing)[keyof typeof Standing];
  timeline: TimelineEntry[];
  /** What a runbook about it would say. */
  keywords: string;
}
