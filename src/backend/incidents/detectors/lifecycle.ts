import { formatDuration, formatTimes } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { MINUTE_MS } from '../../../common/time.js';
import { databaseNamedBy, isFirstOfStart } from '../../../log-text/lifecycle.js';
import { findApproved } from '../../actions/detector.js';
import { type LifecycleRow, readLifecycle } from '../../store/evidence/logs.js';
import { type Detector, loggedTime, type Watched, type Window } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';
import { findIncidents } from '../spells.js';

/** Of each source, so that a job that runs every minute crowds out no other. */
const MAX_MARKS = 500;

/** One source's starts, stops and crashes, oldest first. */
interface Service {
  source: string;
  marks: LifecycleRow[];
  window: Window;
  watched: Watched;
}

/** Marks are few, so each run judges all that are stored. */
export const lifecycle: Detector<LifecycleRow[]> = {
  kinds: ['stopped', 'oom-kill', 'restart', 'unhealthy', 'deploy'],
  topics: ['lifecycle'],
  isContext: true,

  async read(store, { server, watchedSince, since, until }) {
    const hasNews = (await readLifecycle(store, server.id, { since, until }, 1)).length > 0;
    return hasNews ? readLifecycle(store, server.id, { since: watchedSince, until }, MAX_MARKS) : [];
  },

  detect(marks, window) {
    const watched = loggedTime(window);
    return [...groupBy(marks, ({ source }) => source)].flatMap(([source, own]) => {
      const service = { source, marks: own, window, watched };
      return [findStops, findOomKills, findRestarts, findUnhealthy, findDeploys].flatMap((find) => find(service));
    });
  },
};

/** Docker and systemd report on the source as a whole. The subject of a line's mark is the words that gave it away. */
const isSupervised = ({ source, subject }: LifecycleRow): boolean => subject === source;
const isSignOfLife = ({ kind, subject }: LifecycleRow): boolean =>
  kind === 'resumed' || (kind === 'start' && !isFirstOfStart(subject));

function about(
  { source }: Service,
  { detail }: { detail: string },
): Pick<Detection, 'subject' | 'source' | 'evidence'> {
  return { subject: source, source: source || null, evidence: [source ? `${source}: ${detail}` : detail] };
}

/** A service says that it has started or is shutting down, or has once run for long, however soon it fails now. */
function isJob({ marks }: Service, exit: LifecycleRow): boolean {
  let startedAt = -Infinity;
  return marks.every((mark) => {
    if (mark.kind === 'start') startedAt = mark.at;
    return mark.at > exit.at || (isSupervised(mark) && mark.at - startedAt < RULES.stopped.jobMs);
  });
}

function findStops(service: Service): Detection[] {
  const { marks, window, watched } = service;
  const { graceMs, restartMs, retiredMs } = RULES.stopped;
  const stops: Detection[] = [];
  for (const [index, mark] of marks.entries()) {
    const previous = stops.at(-1);
    if (mark.kind !== 'stop' || (previous && (previous.end ?? Infinity) > mark.at)) continue;
    const backAt = marks.find((later, at) => at > index && isSignOfLife(later))?.at ?? null;
    const own = marks.slice(index).filter(({ kind, at }) => kind === 'stop' && at < (backAt ?? Infinity));
    const database = own.map(({ subject }) => databaseNamedBy(subject)).find(Boolean);
    const retiredAt = database ? Infinity : mark.at + retiredMs;
    const end = (backAt ?? window.seenUntil) > retiredAt ? retiredAt : backAt;
    // A log file does not say which container writes it.
    const approved = findApproved(window.incidents, mark.at, marks.some(isSupervised) ? service.source : undefined);
    const grace = approved ? restartMs : graceMs[database ? 'database' : own.some(isSupervised) ? 'supervised' : 'app'];
    const isOverdue = watched(mark.at, end ?? window.seenUntil) > (end !== null && !database ? restartMs : grace);
    const name = database ?? 'A service';
    const stop = { ...about(service, mark), kind: 'stopped', role: 'stopped' as const, end, lastAt: mark.at };
    if (approved?.memo?.action === 'stop') {
      // It counts, since it may be why other things fail, but whoever approved it knows.
      stops.push({
        ...stop,
        start: Math.min(mark.at, approved.start),
        severity: 'warning',
        noAlert: true,
        summary: `${name} ${end === null ? 'is' : 'was'} stopped, as an admin approved`,
        dueAt: retiredAt,
        memo: { isApproved: true },
      });
      continue;
    }
    const ranMs = mark.at - (marks.findLast(({ kind }, at) => at < index && kind === 'start')?.at ?? -Infinity);
    const isMostlyAway = end === null || isOverdue || end - mark.at > ranMs;
    if (!database && isMostlyAway && isJob(service, mark)) continue;
    stops.push({
      ...stop,
      start: mark.at,
      severity: isOverdue ? 'critical' : end === null ? 'warning' : 'info',
      summary: isOverdue
        ? `${name} ${end === null ? 'is' : 'was'} stopped, after a clean shutdown`
        : `${name} ${end === null ? 'has just stopped, perhaps to restart' : 'restarted after a clean shutdown'}`,
      recovery: end === retiredAt ? undefined : `${name} is running again`,
      noAlert: !isOverdue,
      dueAt: isOverdue ? retiredAt : mark.at + grace,
      memo: { isRestart: !isOverdue },
    });
  }
  return stops;
}

/** Cuts marks into runs, each of which ends when `quietAfter` its last mark has passed with no other. */
function toEpisodes(
  { window, watched }: Service,
  marks: LifecycleRow[],
  quietAfter: (mark: LifecycleRow) => number,
): { marks: LifecycleRow[]; last: LifecycleRow; times: Pick<Detection, 'start' | 'end' | 'lastAt' | 'dueAt'> }[] {
  let from = 0;
  return marks.flatMap((last, index) => {
    const next = marks[index + 1];
    const isOver = watched(last.at, next?.at ?? window.seenUntil) > quietAfter(last);
    if (next && !isOver) return [];
    const own = marks.slice(from, index + 1);
    from = index + 1;
    const times = { start: (own[0] ?? last).at, end: isOver ? last.at : null, lastAt: last.at };
    return { marks: own, last, times: { ...times, dueAt: last.at + quietAfter(last) } };
  });
}

function findOomKills(service: Service): Detection[] {
  const kills = service.marks.filter(({ kind }) => kind === 'oom-kill');
  return toEpisodes(service, kills, () => RULES['oom-kill'].quietMs).map(({ marks, last, times }) => ({
    ...about(service, last),
    ...times,
    kind: 'oom-kill',
    severity: 'critical',
    role: 'stopped',
    summary: `A ${isSupervised(last) ? 'service' : 'process'} was killed for running out of memory (OOM kill)`,
    count: marks.length,
  }));
}

/** Crashes, and starts that follow no shutdown. Each program in a log has its own words for starting, and its own count. */
function findFailures({ marks, window }: Service): LifecycleRow[] {
  const lastStarts = new Map<string, number>();
  let [stoppedAt, anyStartAt] = [-Infinity, -Infinity];
  return marks.filter((mark) => {
    const { kind, subject, at } = mark;
    if (kind === 'stop') stoppedAt = at;
    // A service that exits badly when it is asked to stop has not crashed.
    if (kind === 'crash' || kind === 'gave-up') return stoppedAt < anyStartAt || at - stoppedAt > MINUTE_MS;
    const previous = lastStarts.get(subject);
    if (kind !== 'start' || at - (previous ?? -Infinity) < RULES.restart.oneStartMs) return false;
    const followsOtherMark = at - Math.max(stoppedAt, anyStartAt) <= RULES.stopped.restartMs || stoppedAt > anyStartAt;
    lastStarts.set(subject, at);
    anyStartAt = at;
    const wasAsked = window.incidents.some(
      ({ memo, start }) =>
        memo?.action && start > (previous ?? 0) && start <= at && at - start <= RULES.stopped.restartMs,
    );
    if (isSupervised(mark) || wasAsked) return false;
    return previous === undefined ? !followsOtherMark && at > window.watchedSince + MINUTE_MS : stoppedAt < previous;
  });
}

function findRestarts(service: Service): Detection[] {
  const { loopStarts, loopMs, quietMs } = RULES.restart;
  const failures = findFailures(service);
  /** For each failure that completes a loop, the time since the one before it. */
  const loopPauses = new Map<LifecycleRow, number>();
  for (const alike of groupBy(failures, ({ kind, subject }) => `${kind} ${subject}`).values()) {
    for (const [index, mark] of alike.entries()) {
      const isLoop = mark.at - (alike[index + 1 - loopStarts]?.at ?? -Infinity) <= loopMs;
      if (isLoop) loopPauses.set(mark, mark.at - (alike[index - 1] ?? mark).at);
    }
  }
  const quietAfter = (mark: LifecycleRow): number => {
    const exited = mark.kind !== 'start' && isSupervised(mark) && !isJob(service, mark);
    const back = exited && service.marks.find((later) => later.at >= mark.at && later.kind === 'start');
    if (exited && !back) return RULES.stopped.retiredMs;
    return Math.max(quietMs, 2 * (loopPauses.get(mark) ?? 0), back ? back.at - mark.at : 0);
  };

  return toEpisodes(service, failures, quietAfter).map(({ marks, last, times }): Detection => {
    const isLoop = marks.some((mark) => loopPauses.has(mark));
    const crash = marks.findLast(({ kind }) => kind !== 'start');
    const isDead = quietAfter(last) === RULES.stopped.retiredMs;
    const count = Math.max(
      ...[...groupBy(marks, ({ kind, subject }) => kind + subject).values()].map(({ length }) => length),
    );
    const often = count > 1 ? ` ${formatTimes(count)} in ${formatDuration(last.at - times.start)}` : '';
    const exit = typeof crash?.exitCode === 'number' ? ` with exit code ${crash.exitCode}` : '';
    const what = crash ? `crashed${exit}${often}` : `restarted${often}, with no shutdown logged`;
    return {
      ...about(service, crash ?? last),
      ...times,
      kind: 'restart',
      role: 'crashed',
      severity: isDead || isLoop ? 'critical' : crash ? 'warning' : 'info',
      summary: `A service ${isLoop ? 'is in a crash loop: it ' : ''}${what}${isDead ? ', and is not running' : ''}`,
      count: isDead ? undefined : count,
      recovery: !isDead && (isLoop || crash) ? 'The service has stayed up' : undefined,
    };
  });
}

function findUnhealthy(service: Service): Detection[] {
  const changes = service.marks.filter((mark) => isSupervised(mark) && mark.kind !== 'oom-kill');
  return findIncidents(changes, service.window, {
    kind: 'unhealthy',
    subject: service.source,
    isBad: ({ kind }) => kind === 'unhealthy',
    describe: (mark) => ({
      ...about(service, mark),
      severity: 'warning',
      role: 'symptom',
      dueAt: Infinity,
      summary: 'A container fails its own health check',
      recovery: 'The container no longer fails its health check',
    }),
  });
}

function findDeploys(service: Service): Detection[] {
  const versions = new Map<string, string>();
  return service.marks.flatMap(({ subject, at, version }) => {
    const before = versions.get(subject);
    if (version) versions.set(subject, version);
    if (!version || !before || before === version) return [];
    const deploy = { ...about(service, { detail: `${before} to ${version}` }), start: at, end: at, lastAt: at };
    return { ...deploy, kind: 'deploy', severity: 'info', role: 'stopped', summary: 'A new version was deployed' };
  });
}
