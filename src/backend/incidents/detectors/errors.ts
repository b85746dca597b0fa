import { formatRate } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { sum } from '../../../common/numbers.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import { blameOf, signOf } from '../../../log-text/signs.js';
import { type Count, type GroupRow, readGroupCounts, readGroups, readLateGroups } from '../../store/evidence/groups.js';
import { readLogTotals } from '../../store/evidence/logs.js';
import { readGroupsPast } from '../../store/incidents.js';
import { isOverflowGroup } from '../../store/ingest/group-limit.js';
import type { SourceState } from '../../store/ingest/sources.js';
import type { Store } from '../../store/store.js';
import { type Burst, findBursts, type Tick, type Trend, type Watch } from '../bursts.js';
import { type Detector, loggedTime, type Window, watchedTime } from '../detector.js';
import { type Detection, groupOf, isEffect, overlaps } from '../incident.js';
import { RULES } from '../rules.js';

const RULE = RULES.errors;
const KINDS = ['errors', 'warnings'] as const;
type Level = (typeof KINDS)[number];

/** Further back than this, only the groups that a backlog has added to are judged again. */
const REJUDGE_MS = 6 * HOUR_MS;

/** A group that has occurred in the window. */
interface Group {
  row: GroupRow;
  since: number;
  visibleSince: number;
  /** It was first seen just after an upgrade of the forwarder, whose old version may have taken it for INFO. */
  followsUpgrade: boolean;
  seconds: Count[];
  hours: Count[];
  /** For an incident that began before `seconds` do, how many of its occurrences they lack. */
  countBefore: Map<Detection, number>;
}

interface Data {
  groups: Group[];
  /** The groups' incidents, the server's one-off errors and its silences, over the last days. */
  past: Detection[];
  swampsFrom: number;
}

/** Judges each group against its own past alone, so that a loud old error hides no quiet new one. */
export const errors: Detector<Data> = {
  kinds: [...KINDS],
  topics: ['errors'],
  readsOwnPast: true,
  read,

  detect({ groups, past, swampsFrom }, window) {
    const watched = watchedTime(past, 'logs');
    const logged = loggedTime(window);
    const pastOf = groupBy(past, ({ kind, subject }) => `${kind} ${subject}`);
    const found = groups.flatMap((group) =>
      KINDS.flatMap((kind) => {
        const own = pastOf.get(`${kind} ${group.row.fingerprint}`) ?? [];
        return judgeGroup(group, kind, own, swampsFrom, { ...window, since: group.since, watched, logged });
      }),
    );
    const judged = new Map(groups.map(({ row, since }) => [row.fingerprint, since]));
    const isFound = new Set(found.map(({ kind, subject, start }) => `${kind} ${subject} ${start}`));
    const others = past
      .filter(({ kind, subject, start }) => !isFound.has(`${kind} ${subject} ${start}`))
      .filter((incident) => groupOf(incident) && incident.start < (judged.get(incident.subject) ?? Infinity))
      .map((incident) => {
        const isOver = logged(incident.lastAt, window.seenUntil) > toBurst(incident).quietMs;
        return isOver ? { ...incident, end: incident.lastAt } : incident;
      });
    return [...others, ...discountOneOffs(found, others)].map((incident) => excuseRestart(incident, window));
  },
};

async function read(store: Store, window: Window): Promise<Data> {
  const { server, until, watchedSince, incidents } = window;
  if (server.lastErrorAt === null) return { groups: [], past: [], swampsFrom: Infinity };
  const since = floorTo(window.since, 1000);
  const recently = Math.max(since, floorTo(until - REJUDGE_MS, 1000));
  const open = incidents.filter((incident) => groupOf(incident) && incident.end === null);
  const resumeAt = new Map(open.map(({ subject, lastAt }) => [subject, lastAt + 1000]));
  const late = since < recently ? await readLateGroups(store, server.id, server.sweptAt ?? 0, recently) : new Set();
  const rows = (await readGroups(store, server.id, Math.min(since, ...resumeAt.values()))).filter(
    ({ fingerprint, firstAt, lastAt }) =>
      firstAt <= until &&
      (late.has(fingerprint) || lastAt >= Math.min(recently, resumeAt.get(fingerprint) ?? Infinity)),
  );
  const isYoung = since - watchedSince < HOUR_MS;
  if (rows.length === 0) return { groups: [], past: incidents, swampsFrom: Infinity };

  const subjects = rows.map(({ fingerprint }) => fingerprint);
  const older = { since: since - 2 * RULE.baselineMs, until: since };
  const known = new Set(incidents.map(({ kind, subject, start }) => `${kind} ${subject} ${start}`));
  const stored = isYoung ? [] : await readGroupsPast(store, server.id, older, subjects, RULE.oneOffCount);
  const past = [
    ...stored.filter(({ kind, subject, start }) => !known.has(`${kind} ${subject} ${start}`)),
    ...incidents,
  ];

  const groups: Group[] = [];
  for (const [from, alike] of groupBy(rows, ({ fingerprint }) => (late.has(fingerprint) ? since : recently))) {
    groups.push(...(await readCounts(store, window, alike, from, past)));
  }
  const young = groups.find(
    ({ row, visibleSince }) =>
      row.count >= 50 && since - visibleSince < HOUR_MS && row.firstAt - visibleSince < RULE.learningMs,
  );
  const totals =
    young &&
    (await readLogTotals(store, server.id, { since: young.visibleSince, until: young.visibleSince + RULE.learningMs }));
  // A log of errors alone says nothing about how much succeeds, so there it takes more.
  const swampsFrom =
    !totals || totals.errors < totals.total / 2 ? Infinity : totals.total > totals.errors + totals.warnings ? 5 : 30;
  return { groups, past: past.sort((a, b) => a.start - b.start), swampsFrom };
}

async function readCounts(
  store: Store,
  window: Window,
  rows: GroupRow[],
  since: number,
  past: Detection[],
): Promise<Group[]> {
  const { server, until, watchedSince } = window;
  const ids = new Set(rows.map(({ fingerprint }) => fingerprint));
  const carried = past.filter(
    (incident) => ids.has(incident.subject) && incident.start < since && overlaps(incident, since - RULE.quietMs.most),
  );
  const from = floorTo(Math.min(since, ...carried.map(({ lastAt }) => lastAt)) - HOUR_MS, MINUTE_MS);
  const seconds = await readGroupCounts(store, server.id, { since: from, until }, 1000, [...ids]);
  const week = { since: floorTo(since - RULE.baselineMs, HOUR_MS), until: floorTo(until, HOUR_MS) - 1 };
  const hours =
    watchedSince < week.until ? await readGroupCounts(store, server.id, week, HOUR_MS, [...ids]) : undefined;

  const sources: Record<string, SourceState> = JSON.parse(server.sources);
  const upgradedAt = server.forwarderUpgradedAt ?? Infinity;
  const countBefore = new Map<Detection, number>();
  for (const incident of carried.filter(({ start }) => start < from)) {
    const { kind, subject, start } = incident;
    const counts = await readGroupCounts(store, server.id, { since: start, until: from - 1 }, HOUR_MS, [subject]);
    const row = rows.find(({ fingerprint }) => fingerprint === subject) as GroupRow;
    countBefore.set(incident, sum(toTicks(counts.get(subject), kind as Level, row).map(({ count }) => count)));
  }
  return rows.map((row) => {
    const followsUpgrade =
      row.rootCause === null && row.firstReceivedAt >= upgradedAt && row.firstReceivedAt - upgradedAt < RULE.learningMs;
    const sourceSince = Math.min(
      server.sampledSince ?? Infinity,
      sources[row.source ?? '']?.firstAt ?? Infinity,
      row.firstAt,
    );
    return {
      ...{ row, since, countBefore, followsUpgrade },
      visibleSince: followsUpgrade ? Math.min(upgradedAt, row.firstAt) : Math.max(watchedSince, sourceSince),
      seconds: seconds.get(row.fingerprint) ?? [],
      hours: hours?.get(row.fingerprint) ?? [],
    };
  });
}

/** Counts from before schema version 4 do not tell warnings from errors, so the group's own level decides. */
function toTicks(counts: Count[] = [], kind: Level, { isError }: GroupRow): Tick[] {
  return counts.flatMap(({ at, count, warnings }) => {
    const errors = isError ? count - warnings : 0;
    const own = kind === 'errors' ? errors : count - errors;
    return own > 0 ? [{ at, count: own }] : [];
  });
}

function toBurst({ start, end, lastAt, worsenedAt, memo }: Detection): Burst {
  const { trend, quietMs, usual } = memo as Pick<Burst, 'trend' | 'quietMs' | 'usual'>;
  return { trend, start, lastAt, worsenedAt, isOver: end !== null, quietMs, usual };
}

function judgeGroup(group: Group, kind: Level, past: Detection[], swampsFrom: number, watch: Watch): Detection[] {
  const { row, since, countBefore, visibleSince, followsUpgrade } = group;
  const seconds = toTicks(group.seconds, kind, row);
  if (seconds.length === 0) return [];
  const earlier = past.filter(({ start }) => start < since);
  const sign = signOf(row);
  const bursts = findBursts(
    {
      ...{ seconds, swampsFrom, firstAt: row.firstAt, hours: toTicks(group.hours, kind, row) },
      visibleSince,
      earlier: earlier.map(toBurst),
      sign: sign && (sign.fatal && kind === 'errors' ? 'fatal' : 'exhausted'),
    },
    watch,
  );

  const carried = earlier.pop();
  const found: Detection[] = [];
  let index = 0;
  for (const burst of bursts) {
    const stored = carried?.start === burst.start ? carried : undefined;
    let count = (stored && countBefore.get(stored)) ?? 0;
    for (; (seconds[index]?.at ?? Infinity) <= burst.lastAt; index++) {
      if ((seconds[index]?.at ?? 0) >= burst.start) count += seconds[index]?.count ?? 0;
    }
    // It ended long before these counts begin.
    const isOld = stored && stored.end !== null && !overlaps(stored, since - RULE.quietMs.most);
    const incident = isOld ? stored : describe(burst, count, kind, row, earlier, stored);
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
  kind: Level,
  row: GroupRow,
  earlier: Detection[],
  stored: Detection | undefined,
): Detection {
  const { trend, start, lastAt, worsenedAt, isOver, quietMs, usual } = burst;
  const sign = signOf(row);
  const blame = blameOf(row);
  const isFatal = kind === 'errors' && sign?.fatal === true;
  const isHabit = !isFatal && repeatsHabit(burst, count, earlier);
  const excuse =
    (isHabit && 'as it does at regular times') ||
    (blame === 'client' && 'from requests for what does not exist, as by a scanner') ||
    (blame === 'upstream' &&
      !sign &&
      lastAt - start < RULE.blipMs &&
      'for only seconds, as in a restart behind a proxy');
  const counts =
    isFatal || (!excuse && trend !== 'steady' && (kind === 'errors' || (!!sign && count >= RULE.returnCount)));
  const noun = `${kind === 'errors' ? 'error' : 'warning'}${sign ? ` about ${sign.about}` : ''}`;
  const words = isOverflowGroup(row.fingerprint)
    ? `Too many different ${kind} to group: the overflow is counted together`
    : TREND_WORDS[trend](noun, formatRate(usual)) + (worsenedAt ? ', which then grew far more frequent' : '');
  return {
    ...{
      kind,
      subject: row.fingerprint,
      source: row.source,
      start,
      end: isOver ? lastAt : null,
      lastAt,
      worsenedAt,
      count,
    },
    severity: isFatal ? 'critical' : counts ? 'warning' : 'info',
    role: isFatal
      ? 'stopped'
      : sign
        ? 'starved'
        : blame === 'own'
          ? 'error'
          : /^[A-Z]+ \S+ returned 5/.test(row.title)
            ? 'symptom'
            : 'echo',
    summary: excuse && !isFatal ? `${words}, ${excuse}` : words,
    evidence: groupEvidence(row),
    noAlert: kind === 'warnings',
    recovery:
      count < RULE.returnCount || trend === 'steady'
        ? undefined
        : `The error ${usual > 0 ? 'is back at its usual rate' : 'has stopped'}`,
    dueAt: lastAt + quietMs,
    memo: { trend, quietMs, usual, isHabit, hasTrace: row.rootCause !== null, needed: stored?.memo?.needed },
  };
}

/** Untrusted. The root cause comes first, since it is what the reader is looking for. */
export function groupEvidence({
  title,
  rootCause,
  appFrame,
}: Pick<GroupRow, 'title' | 'rootCause' | 'appFrame'>): string[] {
  const where = appFrame ? [`at ${appFrame}`] : [];
  if (!rootCause) return [title, ...where];
  return [rootCause, ...where, ...(rootCause.includes(title) ? [] : [`logged as: ${title}`])];
}

/** A scheduled job: a burst of this size came at this time yesterday, or twice before at this interval. */
function repeatsHabit({ start, lastAt }: Burst, count: number, earlier: Detection[]): boolean {
  const alike = earlier.filter((other) => {
    const lengthMs = other.lastAt - other.start;
    return (
      lengthMs <= HOUR_MS && lastAt - start <= 2 * lengthMs + 5 * MINUTE_MS && count <= 2 * (other.count ?? 0) + 10
    );
  });
  const atThisTime = alike.some(({ start: then, memo }) => {
    const days = Math.round((start - then) / DAY_MS);
    // A known job may skip some days, and its hour moves with daylight saving time.
    const slackMs = memo?.isHabit ? 75 * MINUTE_MS : 20 * MINUTE_MS;
    return (days === 1 || (days > 1 && memo?.isHabit)) && Math.abs(start - then - days * DAY_MS) <= slackMs;
  });
  const [before, last] = [alike.at(-2), alike.at(-1)];
  if (atThisTime || !before || !last) return atThisTime;
  const periodMs = last.start - before.start;
  const isShort = lastAt - start <= periodMs / 10 && periodMs >= 5 * MINUTE_MS;
  return isShort && Math.abs(start - last.start - periodMs) <= Math.max(5000, periodMs / 50);
}

/** Where rare errors keep turning up, one more says nothing: it must come more often than they do. */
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
      .filter(
        (other) =>
          (other.subject !== incident.subject || memo?.trend === 'returned') &&
          other.lastAt < start - RULE.quietMs.rare,
      )
      .filter((other) => other.start > start - 2 * RULE.baselineMs)
      .map((other) => other.count ?? 0);
    const usual = sizes.length < 2 ? 1 : Math.max(RULE.oneOffCount / 2, 2 * Math.max(...sizes) + 1);
    const needed = Number(memo?.needed ?? usual);
    const judged = { ...incident, memo: { ...memo, needed } };
    return count >= needed ? judged : { ...judged, severity: 'info', summary: `${summary}, as rare as others here` };
  });
}

/** A service that is shutting down cuts its connections, and it and its callers say so. */
function excuseRestart(incident: Detection, { incidents }: Window): Detection {
  const isInRestart = (time: number): boolean =>
    incidents.some(({ kind, memo, start, end, source }) => {
      if (kind !== 'stopped' || time < start - 5000) return false;
      if (source === incident.source && time <= Math.min(end ?? Infinity, start + RULE.blipMs)) return true;
      return (
        memo?.isRestart &&
        end !== null &&
        (isEffect(incident) ? time <= end + RULE.blipMs : source === incident.source && time < end)
      );
    });
  if (incident.severity !== 'warning' || !isInRestart(incident.start) || !isInRestart(incident.lastAt)) return incident;
  return { ...incident, severity: 'info', summary: `${incident.summary}, during a clean shutdown` };
}
