import { formatDuration } from '../../../common/format.js';
import type { Evidence } from '../evidence.js';
import type { ResourceHistory } from '../resources.js';
import { assessStrain, FULL_PERCENT, type Strain } from '../strain.js';
import { ONGOING_MS } from '../thresholds.js';
import type { TimelineEntry } from '../types.js';
import { amount, describeGrowth, latestAmount, resourceName } from '../wording.js';
import { type Clue, Standing } from './clue.js';

const KEYWORDS = {
  cpu: 'high CPU load usage 사용률 부하',
  memory: 'memory leak heap OOM 메모리 누수',
  disk: 'disk full space 디스크 용량',
};

/** `crashTimes` are when the app was killed, started anew or stopped answering. */
export function pressureClues(history: ResourceHistory, { patient, range }: Evidence, crashTimes: number[]): Clue[] {
  const strain = assessStrain(history, patient.thresholds, crashTimes);
  if (!strain) return [];
  const { resource, of, latestAt } = history.usage;
  const { severity, spell, fall } = strain;
  const timeline = toTimeline(history, strain);
  // A JVM's figures stop with its app.
  const hasStopped = range.until - latestAt > ONGOING_MS;
  return [
    {
      kind: resource,
      severity,
      standing: severity === 'critical' ? Standing.exhausted : Standing.strain,
      at: timeline[0]?.at ?? null,
      endedAt: (spell ? spell.endedAt : fall?.at) ?? (hasStopped ? latestAt : null),
      summary: summarize(history, strain, hasStopped),
      evidence: resource === 'disk' ? [`mount: ${of}`] : [],
      timeline,
      keywords: KEYWORDS[resource],
    },
  ];
}

function summarize({ usage }: ResourceHistory, { limit, spell, growth, fall }: Strain, hasStopped: boolean): string {
  const tense = spell?.endedAt === null && !hasStopped ? 'has been' : 'was';
  const facts = [
    usage.resource === 'disk' && usage.latest >= FULL_PERCENT.disk && 'is full',
    growth && describeGrowth(usage) + (fall ? `, then fell to ${amount(fall.value, usage)}` : ''),
    spell && `${tense} above ${limit}% for ${formatDuration(spell.durationMs)}`,
  ].filter(Boolean);
  const peak = amount(usage.peak, usage);
  const latest = `${hasStopped ? 'last seen at' : 'now'} ${latestAmount(usage)}`;
  const figures = spell && peak !== amount(usage.latest, usage) ? `peak ${peak}, ${latest}` : latest;
  return `${resourceName(usage)} ${facts.join('; it ')}; ${figures}`;
}

function toTimeline({ usage, readings }: ResourceHistory, { limit, spell, growth, fall }: Strain): TimelineEntry[] {
  const name = resourceName(usage);
  const full = FULL_PERCENT[usage.resource];
  const fullAt = spell && readings.find(({ at, peak }) => at > spell.since && peak >= full)?.at;
  return [
    growth && { at: growth.since, summary: `${name} is growing, from ${amount(growth.from, usage)}` },
    spell && { at: spell.since, summary: `${name} above ${limit}%` },
    fullAt && growth ? { at: fullAt, summary: `${name} reaches ${full}%` } : undefined,
    growth && fall && { at: fall.at, summary: `${name} falls to ${amount(fall.value, usage)}` },
  ].filter((entry) => entry !== undefined);
}
