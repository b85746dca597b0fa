import { sum } from '../../common/numbers.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { AlertThresholds } from '../alerts/thresholds.js';
import type { Growth, Point } from './growth.js';
import type { Reading, ResourceHistory } from './resources.js';
import { ONGOING_MS } from './thresholds.js';
import type { Severity } from './types.js';

/** Where writes or allocations begin to fail. */
export const FULL_PERCENT = { cpu: Infinity, memory: 97, disk: 99 } as const;

/** Growth that fills it sooner than this needs attention now. */
const SOON_MS = { cpu: 0, memory: 2 * HOUR_MS, disk: 12 * HOUR_MS };

const WARM_UP_MS = 20 * MINUTE_MS;

/** Samples in a row above the limit. */
interface Spell {
  since: number;
  endedAt: number | null;
  durationMs: number;
}

export interface Strain {
  severity: Severity;
  limit: number;
  spell?: Spell;
  /** Only if it is worth telling. */
  growth?: Growth;
  /** Where it gave back most of that growth. */
  fall?: Point;
}

/** Undefined when there is nothing to tell, as for a heap that climbs and is collected, or a cache that has warmed up. */
export function assessStrain(
  history: ResourceHistory,
  thresholds: AlertThresholds,
  crashTimes: number[],
): Strain | undefined {
  const { usage, readings, growth } = history;
  const { resource } = usage;
  const limit = usage.unit === 'percent' ? thresholds[`${resource}Percent`] : Infinity;
  const spell = findSpell(readings, limit, resource === 'disk' ? 1 : thresholds.samples);
  const fall = growth?.after && growth.after.value < (growth.from + growth.to) / 2 ? growth.after : undefined;
  const strain = { limit, spell, growth, fall };

  const isLasting = spell && (spell.endedAt === null || spell.durationMs >= ONGOING_MS);
  const isFull = spell && usage.peak >= FULL_PERCENT[resource] && (isLasting || resource === 'disk');
  if (isFull || (resource === 'memory' && endedInCrash(history, strain, crashTimes)))
    return { ...strain, severity: 'critical' };
  const leakedAndFell = resource === 'memory' && growth && fall && growth.to >= Math.max(limit, 90);
  if (isLasting || leakedAndFell || fillsSoon(history)) return { ...strain, severity: 'warning' };
  const keepsGrowing = growth && !growth.after && growth.until - growth.since >= WARM_UP_MS && !isSawtooth(history);
  if (keepsGrowing && resource !== 'cpu') return { ...strain, severity: 'info' };
  return spell && { limit, spell, severity: 'info' };
}

/** The spell that lasts until now, else the longest. */
function findSpell(readings: Reading[], limit: number, minSamples: number): Spell | undefined {
  const spells: Spell[] = [];
  let run: Reading[] = [];
  for (const reading of [...readings, undefined]) {
    if (reading && reading.value > limit) {
      run.push(reading);
      continue;
    }
    const [first] = run;
    if (first && sum(run.map(({ samples }) => samples)) >= minSamples) {
      const durationMs = Math.max(1000, (reading ?? run.at(-1) ?? first).at - first.at);
      spells.push({ since: first.at, endedAt: reading?.at ?? null, durationMs });
    }
    run = [];
  }
  return spells.find(({ endedAt }) => endedAt === null) ?? spells.sort((a, b) => b.durationMs - a.durationMs)[0];
}

function endedInCrash(
  { usage }: ResourceHistory,
  { limit, spell, growth, fall }: Omit<Strain, 'severity'>,
  crashTimes: number[],
): boolean {
  if (!growth) return false;
  const gotHigh = usage.unit === 'bytes' ? fall !== undefined : growth.to >= (fall ? limit : Math.max(limit, 90));
  const from = Math.min(spell?.since ?? Infinity, growth.until - MINUTE_MS);
  const to = (fall?.at ?? usage.latestAt) + 2 * MINUTE_MS;
  return gotHigh && crashTimes.some((at) => at > from && at < to);
}

function fillsSoon(history: ResourceHistory): boolean {
  const { growth, resource, latest, of } = history.usage;
  if (!growth || growth.fullInMs === null || growth.fullInMs > SOON_MS[resource] || isSawtooth(history)) return false;
  // An app that has just started grows quickly too, and a heap does until it is collected.
  const isJvm = resource === 'memory' && of === 'jvm';
  return growth.until - growth.since >= 30 * MINUTE_MS ? latest >= (isJvm ? 70 : 50) : latest >= 70 && !isJvm;
}

/** Whether it has been as high before, and came down by itself. */
function isSawtooth({ readings, growth }: ResourceHistory): boolean {
  return readings.some(({ at, value }) => growth && at < growth.since && value >= growth.to);
}
