import { formatCount, formatDuration, plural } from '../../common/format.js';
import type { Evidence } from './evidence.js';
import type { Diagnosis, EvidenceGap, Finding } from './types.js';
import { amount, resourceName } from './wording.js';

export type Judgement = Pick<Diagnosis, 'verdict' | 'reason'>;

/** The first rule that applies decides. docs/diagnosis.md states them. */
export function judge(evidence: Evidence, findings: Finding[], gaps: EvidenceGap[]): Judgement {
  const { patient, isCurrent, forwarder, logs } = evidence;
  const probes = evidence.probes.map(({ state }) => state);
  const fresh = probes.filter(({ stale }) => !stale);
  const [first, ...further] = findings.filter(({ severity }) => severity !== 'info');
  const blocker = gaps.find(({ blocksHealthy }) => blocksHealthy);

  if (forwarder.lastContactAt === null) {
    return { verdict: 'unknown', reason: 'No data has ever arrived: start its forwarder, or run `check` beside it.' };
  }
  if (isCurrent && forwarder.silent) {
    const silence = formatDuration(patient.now - forwarder.lastContactAt);
    return {
      verdict: 'unknown',
      reason: `The forwarder has been silent for ${silence}: it, its machine or the network is down, and the app's state is unseen.`,
    };
  }
  const down = probes.filter((probe) => probe.down);
  if (down.length > 0) {
    const duration = formatDuration(
      Math.max(1000, evidence.range.until - Math.min(...down.map(({ statusSince }) => statusSince))),
    );
    const which = fresh.length > 1 ? `${down.length} of ${fresh.length} health checks` : 'The health check';
    const lead = first && first.kind !== 'health' ? ` ${first.summary}.` : '';
    return {
      verdict: 'down',
      reason: `${which} ${down.length > 1 ? 'have' : 'has'} been failing for ${duration}.${lead}`,
    };
  }
  if (first) {
    const more = further.length > 0 ? ` ${plural(further.length, 'more finding')}.` : '';
    return { verdict: 'degraded', reason: `${first.summary}.${more}` };
  }
  if (blocker) return { verdict: 'degraded', reason: `${blocker.summary}.` };
  if (fresh.length === 0 && probes.length > 0) {
    return { verdict: 'unknown', reason: 'Its health checks are stale: none has arrived lately.' };
  }
  if (fresh.length === 0 && logs.total === 0) {
    return { verdict: 'unknown', reason: 'No data about the app in this range: no log lines and no health checks.' };
  }
  return { verdict: 'healthy', reason: whyHealthy(evidence, fresh.length > 0, findings) };
}

/** Says what was seen, and so also what was not. */
function whyHealthy({ patient, logs, groups, resources }: Evidence, isProbed: boolean, findings: Finding[]): string {
  const unusual = findings.filter(({ kind }) => kind === 'errors').length;
  const errors =
    (logs.total === 0 && 'there are no log lines to judge') ||
    (unusual > 0 &&
      `${plural(unusual, 'unfamiliar error or warning', 'unfamiliar errors or warnings')} ${unusual > 1 ? 'are' : 'is'} too young or too rare to judge`) ||
    (logs.errors > 1 && `none of its ${formatCount(logs.errors)} errors is new or spiking`) ||
    (groups.length > 0 ? 'no error is new or spiking' : 'the logs have no errors');
  const health = isProbed ? 'Health checks pass' : 'It has no health probe';
  if (resources.length === 0) return `${health}, and ${errors}.`;
  const high = resources
    .filter(({ usage }) => usage.unit === 'percent' && usage.latest > patient.thresholds[`${usage.resource}Percent`])
    .map(({ usage }) => `${resourceName(usage)} at ${amount(usage.latest, usage)}`);
  return high.length > 0
    ? `${health}, and ${errors}. High, but too briefly to count: ${high.join(', ')}.`
    : `${health}, ${errors}, and no resource is under pressure.`;
}
