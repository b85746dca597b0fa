import { formatDuration, plural } from '../../../common/format.js';
import { type Gauge, type Reading, readExcess, readLatest } from '../../store/alerts/readings.js';
import { type Change, conditionKey, durationOf, observeCalm } from '../conditions.js';
import { code, time } from '../markdown.js';
import type { Notice } from '../notice.js';
import { areCurrent, limitOf, observeHigh, type Review, toNotice, type Wording } from './review.js';

export type Resource = Exclude<Gauge, 'health'>;

/** One reading this far below the limit is a recovery. Nearer to it, several in a row are needed. */
const CLEAR_MARGIN_PERCENT = 5;

export function nameResource(resource: Resource, subject: string): string {
  if (resource === 'disk') return `disk ${code(subject)}`;
  if (subject === 'jvm') return resource === 'cpu' ? 'JVM CPU' : 'JVM heap';
  return `${subject} ${resource === 'cpu' ? 'CPU' : 'memory'}`;
}

export async function checkUsage(review: Review, resource: Resource): Promise<Notice[]> {
  const { db, server, state, thresholds, now } = review;
  const { above, readings: needed } = limitOf(resource, thresholds);
  const all = await readLatest(db, resource, server.id, Math.max(thresholds.samples, 2));
  const notices: Notice[] = [];
  for (const subject of new Set(all.map((reading) => reading.subject))) {
    const readings = all.filter((reading) => reading.subject === subject);
    if (!areCurrent(readings, now)) continue;
    const key = conditionKey(resource, subject);
    const latest = readings[0] as Reading;
    const since = readings.slice(0, needed).filter(({ value }) => value > above)[needed - 1]?.at;
    const isCalm = latest.value <= above - CLEAR_MARGIN_PERCENT || readings.every(({ value }) => value <= above);
    const change = since ? await observeHigh(review, resource, subject, since) : isCalm && observeCalm(state, key, now);
    if (change) notices.push(toNotice(key, change, await describe(review, resource, latest, change)));
  }
  return notices;
}

async function describe(review: Review, resource: Resource, latest: Reading, change: Change): Promise<Wording> {
  const { db, server, thresholds, now } = review;
  const { condition, phase, previouslyAt } = change;
  const { above } = limitOf(resource, thresholds);
  const what = nameResource(resource, latest.subject);
  // Rounded away from the limit, so that 80.3 is never "80%, above 80%".
  const level = `${phase === 'recovery' ? Math.floor(latest.value) : Math.ceil(latest.value - 1e-6)}%`;
  const since = time(condition.since, now);
  const lasted = formatDuration(durationOf(condition, now));
  if (phase === 'start') return { headline: `has ${what} at ${level}`, detail: `Above ${above}% since ${since}.` };
  if (phase === 'recovery') {
    return { headline: `has ${what} back at ${level}`, detail: `It was above ${above}% for ${lasted}, from ${since}.` };
  }
  const high = await readExcess(db, resource, {
    serverId: server.id,
    above,
    arrivedAfter: previouslyAt,
    lateOnly: false,
  });
  const count = high.find(({ subject }) => subject === latest.subject)?.count ?? 0;
  return {
    headline: `still has ${what} at ${level}`,
    detail: `Above ${above}% for ${lasted} now, with ${plural(count, 'more high sample')} since the last alert.`,
  };
}
