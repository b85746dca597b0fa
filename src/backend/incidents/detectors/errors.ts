import { formatRate } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { sum } from '../../../common/numbers.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import { blameOf, signOf } from '../../../log-text/signs.js';
import type { GroupRow } from '../../store/evidence/groups.js';
import { isOverflowGroup } from '../../store/ingest/group-limit.js';
import { type Burst, between, findBursts, type GroupHistory, type Tick, type Trend } from '../bursts.js';
import { type Detector, loggedTime, type Window, watchedTime } from '../detector.js';
import {
  type Group,
  type GroupKind,
  type GroupsData,
  identity,
  isCarried,
  readGroupHistories,
  toTicks,
} from '../group-history.js';
import { type Detection, groupOf, incidentKey, isEffect, overlaps } from '../incident.js';
import { type IncidentKind, RULES } from '../rules.js';

const RULE = RULES.errors;
const KINDS: GroupKind[] = ['errors', 'warnings'];
const OUTAGES: string[] = ['down', 'stopped', 'failing-requests'] satisfies IncidentKind[];

/** Judges each group against its own past alone, so that a loud old error hides no quiet new one. */
export const errors: Detector<GroupsData> = {
  kinds: KINDS,
  topics: ['errors'],
  readsOwnPast: true,
  read: readGroupHistories,

  detect({ groups, past, swampsFrom }, window) {
    const watched = watchedTime(past, 'logs');
    const endingOf = createEndings(window);
    const pastOf = groupBy(past, incidentKey);
    const found = groups.flatMap((group) => {
      const history = { ...group, swampsFrom, watched, isOverBy: endingOf(group.row.source) };
      const pastAs = (kind: GroupKind): Detection[] =>
        pastOf.get(incidentKey({ kind, subject: group.row.fingerprint })) ?? [];
      return KINDS.flatMap((kind) => judgeGroup(history, kind, pastAs(kind), window));
    });
    const judged = new Map(groups.map(({ row, since }) => [row.fingerprint, since]));
    const isFound = new Set(found.map(identity));
    const others = past
      .filter((incident) => !isFound.has(identity(incident)))
      .filter((incident) => groupOf(incident) && incident.start < (judged.get(incident.subject) ?? Infinity))
      .map((incident) => {
        if (incident.end !== null) return incident;
        const isOver = endingOf(incident.source)(toBurst(incident), window.seenUntil);
        return isOver ? { ...incident, end: incident.lastAt } : incident;
      });
    return [...others, ...discountOneOffs(found, others)];
  },
};

/** A burst ends after its quiet. One that began and last showed during outages ends a minute after the later of them. */
function createEndings(window: Window): (source: string | null) => GroupHistory['isOverBy'] {
  const gaps = { ...window, incidents: window.incidents.filter(({ role }) => role === 'unseen') };
  const outages = window.incidents.filter(({ kind, severity }) => OUTAGES.includes(kind) && severity !== 'info');
  const endsAround = (time: number): number[] =>
    outages.filter((one) => overlaps(one, time - RULE.blipMs, time + RULE.blipMs)).map(({ end }) => end ?? Infinity);
  return (source) => {
    const logged = loggedTime(gaps, source);
    return ({ start, lastAt, quietMs }, time) => {
      const ends = endsAround(start).length > 0 ? endsAround(lastAt) : [];
      const fixedAt = ends.length > 0 ? Math.max(lastAt, ...ends) : Infinity;
      return logged(lastAt, time) > quietMs || (fixedAt < time && logged(fixedAt, time) > RULE.quietMs.busy);
    };
  };
}

function toBurst({ start, end, lastAt, worsenedAt, memo }: Detection): Burst {
  const { trend, quietMs, usual } = memo as Pick<Burst, 'trend' | 'quietMs' | 'usual'>;
  return { trend, start, lastAt, worsenedAt, isOver: end !== null, quietMs, usual };
}

function judgeGroup(
  group: Group & Pick<GroupHistory, 'swampsFrom' | 'watched' | 'isOverBy'>,
  kind: GroupKind,
  past: Detection[],
  { seenUntil, incidents }: Window,
): Detection[] {
  const { row, since, countBefore, followsUpgrade } = group;
  const [seconds, hours] = [toTicks(group.seconds, kind, row), toTicks(group.hours, kind, row)];
  if (seconds.length === 0) return [];
  const earlier = past.filter(({ start }) => start < since);
  const sign = signOf(row);
  const history = { ...group, seconds, hours, firstAt: row.firstAt, earlier: earlier.map(toBurst) };
  const bursts = findBursts(
    { ...history, sign: sign && (sign.fatal && kind === 'errors' ? 'fatal' : 'exhausted') },
    seenUntil,
  );

  const carried = earlier.pop();
  const found: Detection[] = [];
  const stops = incidents.filter((other) => other.kind === 'stopped');
  for (const burst of bursts) {
    const stored = carried?.start === burst.start ? carried : undefined;
    const own = between(seconds, burst.start, burst.lastAt);
    const count = ((stored && countBefore.get(stored)) ?? 0) + sum(own.map((tick) => tick.count));
    // The stored incident ended long before the loaded counts begin, so keep it as it is.
    const isOld = stored && !isCarried(stored, since);
    const incident = isOld ? stored : excuseRestart(describe(burst, count, kind, row, earlier, stored), own, stops);
    earlier.push(incident);
    found.push(followsUpgrade && !sign && burst.trend === 'unproven' ? { ...incident, noAlert: true } : incident);
  }
  return found;
}

const TREND_WORDS: Record<Trend, (noun: string, usual: string) => string> = {
  new: (noun) => `New ${noun}`,
  unproven: (noun) => `New ${noun}, with no baseline yet`,
  steady: (noun) => `Background ${noun}, there since watching began`,
  returned: (noun) => `Old ${noun} back after a day or more`,
  relapsed: (noun) => `Recent ${noun} back again`,
  spiking: (noun, usual) => `Known ${noun} spiking from its usual ${usual}`,
  persistent: (noun) => `Recurring ${noun}`,
};

function describe(
  burst: Burst,
  count: number,
  kind: GroupKind,
  row: GroupRow,
  earlier: Detection[],
  stored: Detection | undefined,
): Detection {
  const { trend, start, lastAt, worsenedAt, isOver, quietMs, usual } = burst;
  const sign = signOf(row);
  const blame = blameOf(row);
  const isFatal = kind === 'errors' && sign?.fatal === true;
  const isHabit = !isFatal && repeatsHabit(burst, count, earlier);
  const isBlip = blame === 'upstream' && !sign && lastAt - start < RULE.blipMs;
  const excuse =
    (isHabit && 'as it does at regular times') ||
    (blame === 'client' && 'caused by a client, such as a scanner') ||
    (isBlip && 'for only seconds, as in a restart behind a proxy');
  const counts =
    isFatal || (!excuse && trend !== 'steady' && (kind === 'errors' || (!!sign && count >= RULE.returnCount)));
  const secondHand = /^[A-Z]+ \S+ returned 5/.test(row.title) ? 'symptom' : 'echo';
  const noun = `${kind === 'errors' ? 'error' : 'warning'}${sign ? ` about ${sign.about}` : ''}`;
  const words = isOverflowGroup(row.fingerprint)
    ? `Too many different ${kind} to group: the overflow is counted together`
    : TREND_WORDS[trend](noun, formatRate(usual)) + (worsenedAt ? ', which then grew far more frequent' : '');
  const recovery = `The error ${usual > 0 ? 'is back at its usual rate' : 'has stopped'}`;
  return {
    kind,
    subject: row.fingerprint,
    source: row.source,
    start,
    end: isOver ? lastAt : null,
    lastAt,
    worsenedAt,
    count,
    severity: isFatal ? 'critical' : counts ? 'warning' : 'info',
    role: isFatal ? 'stopped' : sign ? 'starved' : blame === 'own' ? 'error' : secondHand,
    summary: excuse && !isFatal ? `${words}, ${excuse}` : words,
    evidence: groupEvidence(row),
    noAlert: kind === 'warnings',
    recovery: count < RULE.returnCount || trend === 'steady' ? undefined : recovery,
    dueAt: lastAt + quietMs,
    memo: { trend, quietMs, usual, isHabit, hasTrace: row.rootCause !== null, needed: stored?.memo?.needed },
  };
}

/** Untrusted. The root cause comes first, since it is what the reader is looking for. */
export function groupEvidence(group: Pick<GroupRow, 'title' | 'rootCause' | 'appFrame'>): string[] {
  const { title, rootCause, appFrame } = group;
  const where = appFrame ? [`at ${appFrame}`] : [];
  if (!rootCause) return [title, ...where];
  return [rootCause, ...where, ...(rootCause.includes(title) ? [] : [`logged as: ${title}`])];
}

/** A scheduled job: a burst of this size came at this time yesterday, or twice before at this interval. */
function repeatsHabit({ start, lastAt }: Burst, count: number, earlier: Detection[]): boolean {
  const alike = earlier.filter((other) => {
    const lengthMs = other.lastAt - other.start;
    const isAsLong = lengthMs <= 3 * HOUR_MS && lastAt - start <= 2 * lengthMs + 5 * MINUTE_MS;
    return isAsLong && count <= 2 * (other.count ?? 0) + 10;
  });
  const atThisTime = alike.some(({ start: then, memo }) => {
    const days = Math.round((start - then) / DAY_MS);
    // A known job may skip some days, and its hour moves with daylight saving time.
    const slackMs = memo?.isHabit ? 75 * MINUTE_MS : 40 * MINUTE_MS;
    return (days === 1 || (days > 1 && memo?.isHabit)) && Math.abs(start - then - days * DAY_MS) <= slackMs;
  });
  const [before, last] = [alike.at(-2), alike.at(-1)];
  if (atThisTime || !before || !last) return atThisTime;
  const periodMs = last.start - before.start;
  const isShort = lastAt - start <= periodMs / 10 && periodMs >= 5 * MINUTE_MS;
  return isShort && Math.abs(start - last.start - periodMs) <= Math.max(5000, periodMs / 50);
}

/** On a server that often has rare one-off errors, a new one counts only if it occurs more times than they did. */
function discountOneOffs(found: Detection[], others: Detection[]): Detection[] {
  const isSmall = ({ kind, count = 0, memo }: Detection): boolean =>
    kind === 'errors' && count < RULE.oneOffCount && memo?.trend !== 'steady';
  // Errors that come together are one event.
  const oneOffs = [...found, ...others]
    .filter(isSmall)
    .sort((a, b) => a.start - b.start)
    .filter(({ start }, index, all) => start - (all[index - 1]?.start ?? -Infinity) > MINUTE_MS);

  return found.map((incident) => {
    const { start, count = 0, severity, summary, memo } = incident;
    if (severity !== 'warning' || !isSmall(incident)) return incident;
    const sizes = oneOffs
      .filter((other) => other.subject !== incident.subject || memo?.trend === 'returned')
      .filter((other) => other.start > start - 2 * RULE.baselineMs && other.lastAt < start - RULE.quietMs.rare)
      .map((other) => other.count ?? 0);
    const usual = sizes.length < 2 ? 1 : Math.max(RULE.oneOffCount / 2, 2 * Math.max(...sizes) + 1);
    const needed = Number(memo?.needed ?? usual);
    const judged = { ...incident, memo: { ...memo, needed } };
    return count >= needed ? judged : { ...judged, severity: 'info', summary: `${summary}, as rare as others here` };
  });
}

/** A service that is shutting down cuts its connections, and it and its callers say so. */
function excuseRestart(incident: Detection, ticks: Tick[], stops: Detection[]): Detection {
  const isDuring = ({ memo, start, end, source }: Detection, time: number): boolean => {
    if (time < start - 5000) return false;
    if (source === incident.source && time <= Math.min(end ?? Infinity, start + RULE.blipMs)) return true;
    if (!memo?.isRestart || end === null) return false;
    return isEffect(incident) ? time <= end + RULE.blipMs : source === incident.source && time < end;
  };
  const isExcused = ({ at }: { at: number }): boolean => stops.some((stop) => isDuring(stop, at));
  if (incident.severity !== 'warning' || !isExcused({ at: incident.start }) || !ticks.every(isExcused)) return incident;
  return { ...incident, severity: 'info', summary: `${incident.summary}, during a clean shutdown` };
}
