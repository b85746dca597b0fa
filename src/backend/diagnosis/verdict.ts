import { formatDuration, plural } from '../../common/format.js';
import { isoTime, MINUTE_MS } from '../../common/time.js';
import { DEFAULT_RANGE_MS } from '../../protocol/limits.js';
import type { Incident } from '../incidents/incident.js';
import { isDown, rankIncidents } from '../incidents/ranking.js';
import { isMuted, type Mute } from '../store/alerts/settings.js';
import type { Presence } from '../store/evidence/health.js';
import type { Server } from '../store/schema.js';
import type { Question, Verdict } from './types.js';

/** `since` and `until` are as the caller named them. */
export function toQuestion({ since, until }: { since?: number; until?: number }, now: number): Question {
  // An alert's link reaches a little into what was then the future.
  const end = Math.min(until ?? now, now);
  return {
    since: Math.min(since ?? end - DEFAULT_RANGE_MS, end),
    until: end,
    isPast: now - end >= MINUTE_MS / 2,
    isNamed: since !== undefined || until !== undefined,
  };
}

/** What the verdict of one server rests on. */
export interface Case {
  server: Pick<Server, 'lastContactAt'>;
  question: Question;
  /** Those that overlap the range. */
  incidents: Incident[];
  mutes: Mute[];
  presence: Presence | undefined;
  /** Whether the detectors have seen its latest data. */
  isCurrent: boolean;
}

/** The incidents that decide the verdict. Muting what went unseen stops its alerts, but does not make it seen. */
export function decisiveIncidents({
  question,
  incidents,
  mutes,
}: Pick<Case, 'question' | 'incidents' | 'mutes'>): Incident[] {
  return incidents.filter(
    (incident) =>
      incident.severity !== 'info' &&
      (question.isPast || incident.end === null) &&
      (incident.role === 'unseen' || !isMuted(incident, mutes)),
  );
}

/** The first rule that applies decides. `lead` is the incident that the reason is about. */
export function judge(facts: Case): { verdict: Verdict; reason: string; lead?: Incident } {
  const { server, question, incidents, presence } = facts;
  const { isPast, isNamed, since, until } = question;
  if (server.lastContactAt === null) {
    return { verdict: 'unknown', reason: 'No data has ever arrived: start its forwarder, or run `check` beside it.' };
  }
  const decisive = rankIncidents(decisiveIncidents(facts));
  const [lead] = decisive;
  const down = decisive.find(isDown);
  const silent = decisive.find(({ kind }) => kind === 'silent');
  const seen = decisive.find(({ role }) => role !== 'unseen');
  const lasting = ({ start, end }: Incident): string =>
    formatDuration(Math.max(1000, Math.min(end ?? until, until) - start));
  const stretch = ({ start, end }: Incident): string =>
    `from ${isoTime(start)} to ${end === null ? 'now' : isoTime(end)}`;

  if (silent && !isPast) {
    const before = down ?? seen;
    const reason =
      `The forwarder has been silent for ${lasting(silent)}, since ${isoTime(silent.start)}: ` +
      `it, its machine or the network is down, and the app's state is unseen.${before ? ` When last seen: ${before.summary}.` : ''}`;
    return { verdict: 'unknown', reason, lead: before };
  }
  const gaps = incidents.filter(
    ({ role, severity, end }) => role === 'unseen' && severity !== 'info' && (end ?? Infinity) > since,
  );
  const [gap] = gaps.toSorted((a, b) => +(b.kind === 'silent') - +(a.kind === 'silent'));
  const unseen = gap
    ? `${gap.summary}, ${stretch(gap)}.${gaps.length > 1 ? ` ${plural(gaps.length - 1, 'more such stretch', 'more such stretches')}.` : ''}`
    : '';
  const also = seen && gap ? ' Not all of the range was seen.' : '';
  if (down && seen) {
    const cause = seen === down ? '' : ` ${seen.summary}.`;
    return { verdict: 'down', reason: `${down.summary}, for ${lasting(down)}.${cause}${also}`, lead: seen };
  }
  if (seen) {
    const more = decisive.length > 1 ? ` ${plural(decisive.length - 1, 'more incident')}.` : '';
    return { verdict: 'degraded', reason: `${seen.summary}.${more}${also}`, lead: seen };
  }
  if (lead && !isPast)
    return { verdict: lead.kind === 'probe-stale' ? 'unknown' : 'degraded', reason: `${lead.summary}.`, lead };
  if (gap && (isPast || isNamed)) return { verdict: 'unknown', reason: unseen, lead: gap };

  const { checkedUntil = null, lastLogMinute = null } = presence ?? {};
  const isProbed = checkedUntil !== null && checkedUntil >= (isPast ? since : until);
  if (!isProbed && checkedUntil !== null && !isPast) {
    return { verdict: 'unknown', reason: 'Its health checks are stale: none has arrived lately.' };
  }
  if (!isProbed && lastLogMinute === null) {
    return { verdict: 'unknown', reason: 'No data about the app in this range: no log lines and no health checks.' };
  }
  if (!facts.isCurrent) {
    return {
      verdict: 'unknown',
      reason: "Its latest data has not been judged yet. If this lasts, see the backend's log.",
    };
  }
  const muted = incidents.filter((incident) => incident.severity !== 'info' && (isPast || incident.end === null));
  const ended = incidents.filter(({ severity, end }) => severity !== 'info' && end !== null && !isPast).length;
  const noted = incidents.filter(({ severity, end }) => severity === 'info' && end === null).length;
  const reason = [
    `${muted.length > 0 ? `Nothing but ${plural(muted.length, 'muted incident')}` : 'Nothing'} ${isPast ? 'was' : 'is'} wrong`,
    isProbed ? '' : ', as far as the logs show: it has no health probe',
    lastLogMinute === null ? ', as far as the health checks show: there are no log lines to judge.' : '.',
    noted > 0 ? ` ${plural(noted, 'thing')} too brief or too slight to count ${noted > 1 ? 'are' : 'is'} noted.` : '',
    ended > 0 ? ` ${plural(ended, 'incident')} ended earlier.` : '',
    unseen && ` ${unseen}`,
  ];
  return { verdict: 'healthy', reason: reason.join('') };
}
