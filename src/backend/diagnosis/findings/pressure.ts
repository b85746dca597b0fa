import { formatDuration } from '../../../common/format.js';
import type { AlertThresholds } from '../../alerts/thresholds.js';
import { sum } from '../grid.js';
import type { Reading, ResourceHistory } from '../resources.js';
import { HOUR_MS, MINUTE_MS, ONGOING_MS } from '../thresholds.js';
import type { TimelineEntry } from '../types.js';
import { amount, describeGrowth, latestAmount, resourceName } from '../wording.js';
import { type Clue, Standing } from './clue.js';

const KEYWORDS = {
  cpu: 'high CPU load usage 사용률 부하',
  memory: 'memory leak heap OOM 메모리 누수',
  disk: 'disk full space 디스크 용량',
};

/** At this percentage, writes or allocations begin to fail. */
const FULL = { cpu: Infinity, memory: 97, disk: 99 };

/** Growth that fills it sooner than this needs attention now. */
const SOON_MS = { cpu: 0, memory: 2 * HOUR_MS, disk: 12 * HOUR_MS };

const WARM_UP_MS = 20 * MINUTE_MS;

/** `crashTimes` are when the app was killed, started anew or stopped answering. */
export function pressureClues(history: ResourceHistory, thresholds: AlertThresholds, crashTimes: number[]): Clue[] {
  const { usage, readings, growth } = history;
  const { resource } = usage;
  const limit = usage.unit === 'percent' ? thresholds[`${resource}Percent`] : Infinity;
  const spell = findSpell(readings, limit, resource === 'disk' ? 1 : thresholds.samples);
  const fall = growth?.after && growth.after.value < (growth.from + growth.to) / 2 ? growth.after : undefined;
  const endedInCrash =
    resource === 'memory' &&
    growth &&
    fall &&
    crashTimes.some((at) => at > growth.until - MINUTE_MS && at < fall.at + 2 * MINUTE_MS);
  const ranOut = endedInCrash && (usage.unit === 'bytes' || growth.to >= limit);
  const isLasting = spell && (spell.endedAt === null || spell.durationMs >= ONGOING_MS);
  const isFull = spell && usage.peak >= FULL[resource] && (isLasting || resource === 'disk');
  const isWorrying = ranOut || isFull || isLasting || fillsSoon(history);
  // A heap that climbs and is collected, or a cache that has warmed up, is no finding.
  const keepsGrowing = growth && !growth.after && growth.until - growth.since >= WARM_UP_MS && !isSawtooth(history);
  const showsGrowth = growth && (isWorrying || (keepsGrowing && resource !== 'cpu'));
  if (!spell && !showsGrowth) return [];

  const name = resourceName(usage);
  const facts = [
    showsGrowth && describeGrowth(usage) + (fall ? `, then fell to ${amount(fall.value, usage)}` : ''),
    spell && `${spell.endedAt === null ? 'has been' : 'was'} above ${limit}% for ${formatDuration(spell.durationMs)}`,
  ].filter(Boolean);
  const full = isFull && resource === 'disk' && usage.latest >= FULL.disk ? 'is full: it ' : '';
  const peak =
    spell && amount(usage.peak, usage) !== amount(usage.latest, usage) ? `peak ${amount(usage.peak, usage)}, ` : '';
  const timeline: TimelineEntry[] = [];
  if (showsGrowth)
    timeline.push({ at: growth.since, summary: `${name} is growing, from ${amount(growth.from, usage)}` });
  if (spell) timeline.push({ at: spell.since, summary: `${name} above ${limit}%` });
  const fullAt = isFull && readings.find(({ peak }) => peak >= FULL[resource])?.at;
  if (fullAt && fullAt !== spell.since) timeline.push({ at: fullAt, summary: `${name} reaches ${FULL[resource]}%` });
  if (showsGrowth && fall) timeline.push({ at: fall.at, summary: `${name} falls to ${amount(fall.value, usage)}` });
  return [
    {
      kind: resource,
      severity: isFull || ranOut ? 'critical' : isWorrying ? 'warning' : 'info',
      standing: isFull || ranOut ? Standing.exhausted : Standing.strain,
      at: timeline[0]?.at ?? null,
      endedAt: spell ? spell.endedAt : (fall?.at ?? null),
      summary: `${name} ${full}${facts.join('; it ')}; ${peak}now ${latestAmount(usage)}`,
      evidence: resource === 'disk' ? [`mount: ${usage.of}`] : [],
      timeline,
      keywords: KEYWORDS[resource],
    },
  ];
}

interface Spell {
  since: number;
  endedAt: number | null;
  durationMs: number;
}

/** Samples in a row above the limit: those that are so now, else the longest run. */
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

function fillsSoon(history: ResourceHistory): boolean {
  const { growth, resource, latest, of } = history.usage;
  if (!growth || growth.fullInMs === null || growth.fullInMs > SOON_MS[resource] || isSawtooth(history)) return false;
  // An app that has just started grows quickly too, and a heap does until it is collected.
  return growth.until - growth.since >= 30 * MINUTE_MS || (latest >= 70 && of !== 'jvm');
}

/** Whether it has been as high before, and came down by itself. */
function isSawtooth({ readings, growth }: ResourceHistory): boolean {
  return readings.some(({ at, value }) => growth && at < growth.since && value >= growth.to);
}
