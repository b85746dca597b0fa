import { formatDuration, plural } from '../../../common/format.js';
import { readChecksUpTo, readExcess, readLatestChecks } from '../../store/alerts/readings.js';
import type { HealthChecksTable } from '../../store/schema.js';
import { type Change, conditionKey, durationOf, isOpen, observeCalm } from '../conditions.js';
import { code, time } from '../markdown.js';
import type { Notice } from '../notice.js';
import { areCurrent, observeHigh, type Review, toNotice, type Wording } from './review.js';

export async function checkHealth(review: Review): Promise<Notice[]> {
  const { db, server, state, thresholds, now } = review;
  const probes = await readLatestChecks(db, server.id);
  const notices: Notice[] = [];
  for (const probe of probes) {
    const key = conditionKey('health', probe.name);
    if (probe.status === 'UP' && !isOpen(state.conditions[key])) continue;
    const checks = await readChecksUpTo(db, probe, Math.max(thresholds.healthFailures, 2));
    if (!areCurrent(checks, now)) continue;
    const failures = checks
      .slice(0, thresholds.healthFailures)
      .filter(({ status, starting }) => status !== 'UP' && !starting);
    const since = failures[thresholds.healthFailures - 1]?.at;
    const change =
      probe.status === 'UP'
        ? observeCalm(state, key, now)
        : since && (await observeHigh(review, 'health', probe.name, since));
    if (change) notices.push(toNotice(key, change, await describe(review, probe, change, probes.length > 1)));
  }
  return notices;
}

async function describe(
  review: Review,
  probe: HealthChecksTable,
  change: Change,
  isOneOfSeveral: boolean,
): Promise<Wording> {
  const { db, server, now } = review;
  const { condition, phase, previouslyAt } = change;
  const which = isOneOfSeveral ? ` (${code(probe.name)})` : '';
  const since = time(condition.since, now);
  const lasted = formatDuration(durationOf(condition, now));
  if (phase === 'recovery')
    return { headline: `is up again${which}`, detail: `It was down for ${lasted}, from ${since}.` };

  const answer = probe.httpStatus ? `HTTP ${probe.httpStatus}` : 'No answer';
  const evidence = [probe.message.startsWith(answer) ? probe.message : `${answer}: ${probe.message || probe.status}`];
  if (phase === 'start') {
    const detail = `Every health check has failed since ${since}.`;
    return { headline: `is down${which}`, detail, evidence };
  }
  const failed = await readExcess(db, 'health', {
    serverId: server.id,
    above: 0,
    arrivedAfter: previouslyAt,
    lateOnly: false,
  });
  const count = failed.find(({ subject }) => subject === probe.name)?.count ?? 0;
  const detail = `${plural(count, 'more check')} failed since the last alert. It went down at ${since}.`;
  return { headline: `is still down${which}, for ${lasted} now`, detail, evidence };
}
