import { formatCount, formatDuration, plural } from '../../../common/format.js';
import { sortByKeys } from '../../../common/sort-by-keys.js';
import { HOUR_MS } from '../../../common/time.js';
import { isFarAboveBaseline, RETURN_AFTER_MS } from '../../diagnosis/thresholds.js';
import { groupEvidence } from '../../diagnosis/wording.js';
import {
  type GroupActivity,
  type GroupSummary,
  readGroupSummary,
  WINDOW_MS,
  windowStart,
} from '../../store/alerts/groups.js';
import { type Change, type Condition, conditionKey, isOpen, observeCalm, observeTrouble } from '../conditions.js';
import { time } from '../markdown.js';
import type { Kind, Notice } from '../notice.js';
import { type Review, toNotice, type Wording } from './review.js';

const PREFIX = conditionKey('group', '');

/** A group stays news for this long after it first arrived, which outlasts a restart of the backend. */
export const NEWS_MS: number = HOUR_MS;

/** The events that a window usually holds, from `count` in all over `spanMs`. */
export function usualPerWindow(count: number, spanMs: number): number {
  return (count * WINDOW_MS) / Math.max(spanMs, WINDOW_MS);
}

export async function checkGroups(review: Review, activity: GroupActivity[], isHeard: boolean): Promise<Notice[]> {
  const { db, server, state, muted, now } = review;
  // A storm's message has room for only a few. An error that came with a long past is seldom the news.
  const ranked = sortByKeys(activity, ({ firstAt, recent }) => [+(now - firstAt > 2 * WINDOW_MS), -recent]);
  const active = new Map(ranked.map((group) => [group.fingerprint, group]));
  const known = Object.keys(state.conditions).flatMap((key) =>
    key.startsWith(PREFIX) ? key.slice(PREFIX.length) : [],
  );
  const notices: Notice[] = [];
  for (const fingerprint of new Set([...active.keys(), ...known])) {
    const key = conditionKey('group', fingerprint);
    const group = active.get(fingerprint);
    if (muted.has(fingerprint)) {
      delete state.conditions[key];
      continue;
    }
    // No errors from a forwarder that is not heard is no recovery.
    const change =
      (group && observe(review, key, group)) ??
      (isHeard && !isLasting(state.conditions[key], group) && observeCalm(state, key, now));
    const summary = change && (await readGroupSummary(db, server.id, fingerprint));
    if (!change || !summary) continue;
    const wording = describe(change, summary, group, now);
    if (change.condition.counts) change.condition.counts.told = summary.count;
    notices.push(toNotice(key, change, { ...wording, evidence: groupEvidence(summary), group: fingerprint }));
  }
  return notices;
}

/** A spike ends at half the rate that starts one, so that it does not flap at the edge. */
function isLasting(condition: Condition | undefined, group: GroupActivity | undefined): boolean {
  if (!isOpen(condition) || !group?.recent) return false;
  return condition.kind !== 'spike' || isFarAboveBaseline(2 * group.recent, condition.counts?.usual ?? 0);
}

function observe({ state, now }: Review, key: string, group: GroupActivity): Change | undefined {
  const known = state.conditions[key];
  const history = windowStart(now) - group.firstAt;
  const average = usualPerWindow(group.count - group.recent, history);
  // Its last storm is no part of what is usual.
  const usual = isOpen(known) ? average : Math.min(average, state.conditions[key]?.counts?.usual ?? average);
  const hasBaseline = history >= WINDOW_MS || (known !== undefined && !isOpen(known));
  const isSpike = hasBaseline && isFarAboveBaseline(group.recent, usual);

  if (isOpen(known)) {
    if (!isSpike || known.kind === 'spike')
      return isLasting(known, group) ? observeTrouble(state, key, known, now) : undefined;
    // A trickle that turns into a flood is news of its own, whatever the cooldown.
    delete state.conditions[key];
  }
  const kind = kindOf(group, isSpike, known === undefined, now);
  if (!kind) return undefined;
  const since = kind === 'new' ? group.firstAt : (group.liveSince ?? now);
  const change = observeTrouble(state, key, { kind, since }, now) as Change;
  const before = kind === 'new' ? 0 : group.count - group.recent;
  change.condition.counts = { before, told: before, usual: kind === 'spike' ? usual : 0 };
  return change;
}

function kindOf(group: GroupActivity, isSpike: boolean, isUntold: boolean, now: number): Kind | undefined {
  const start = windowStart(now);
  // Retention may have removed its earlier minutes.
  const awayMs = start - (group.previousMinute ?? group.firstAt);
  if (group.recent > 0 && awayMs >= RETURN_AFTER_MS) return 'return';
  if (isSpike) return 'spike';
  return isUntold && group.liveSince !== null && now - group.firstReceivedAt < NEWS_MS ? 'new' : undefined;
}

function describe(
  { phase, condition }: Change,
  summary: GroupSummary,
  group: GroupActivity | undefined,
  now: number,
): Wording {
  const { before = 0, told = 0, usual = 0 } = condition.counts ?? {};
  const times = (number: number): string => (number === 1 ? 'Once' : `${formatCount(number)} times`);
  const count = summary.count - before;
  const start = time(condition.since, now);
  const inAll = count === 1 ? `Once, at ${start}` : `${times(count)} since ${start}`;
  if (phase === 'repeat') {
    return {
      headline: 'still has this error',
      detail: `${plural(summary.count - told, 'more time')} since the last alert. ${inAll}.`,
    };
  }
  if (phase === 'recovery') {
    const headline = group?.recent ? 'has this error back at its usual rate' : 'has stopped logging this error';
    return { headline, detail: count === 1 ? `${inAll}.` : `${inAll}, the last at ${time(summary.lastAt, now)}.` };
  }
  if (condition.kind === 'new') return { headline: 'has a new error', detail: `${inAll}.` };
  if (condition.kind === 'return') {
    const away = group?.previousMinute ? formatDuration(now - group.previousMinute) : 'a long time';
    return { headline: `has an error that is back after ${away}`, detail: `${inAll}.` };
  }
  const usually = usual < 1 ? 'less than once' : `about ${times(Math.round(usual)).toLowerCase()}`;
  const detail = `${times(group?.recent ?? 0)} in the last ${formatDuration(WINDOW_MS)}; usually ${usually}.`;
  return { headline: 'has a spike of a known error', detail };
}
