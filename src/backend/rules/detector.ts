import { clip } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import { SKEW_TOLERANCE_MS } from '../../protocol/limits.js';
import { type Detector, type Window, watchedTime } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import { coversServer } from '../server-globs.js';
import { readEvents } from '../store/events/read.js';
import { type Hit, hasMatchedAnywhere, RULE_TOPIC, readHits, readLastMatches } from '../store/rules/matches.js';
import { listRules, type Rule } from '../store/rules/rules.js';
import type { Store } from '../store/store.js';
import { expectsMatches, findAbsences, findRuleBursts } from './episodes.js';
import { describeCondition } from './wording.js';

/** In a backlog, only the newest this many bursts get a log line as evidence. */
const MAX_QUOTED = 20;

type CountRule = Extract<Rule, { count: number }>;
type AbsenceRule = Extract<Rule, { absentForMs: number }>;

/** One rule that applies to the server, with its matches there. */
interface Matches {
  rule: Rule;
  /** Oldest first: those in the window, and as many before it as decide what happens in it. */
  hits: Hit[];
  /** The time of its newest match ever. */
  lastAt?: number;
  /** The first line of some of the hits' events, by `seq`. */
  lines: Map<number, string>;
}

/** The user's own rules: some text appears often enough, or has not appeared for too long. */
export const userRules: Detector<Matches[]> = {
  kinds: ['rule'],
  topics: [RULE_TOPIC],
  readsOwnPast: true,
  read,
  detect(all: Matches[], window: Window): Detection[] {
    const found = all.flatMap(({ rule, ...matches }) =>
      'count' in rule ? detectBursts(rule, matches, window) : detectAbsences(rule, matches, window),
    );
    const applied = new Set<unknown>(all.map(({ rule }) => rule.id));
    // A rule that is removed or suspended keeps its history.
    const retired = window.incidents
      .filter((stored) => stored.kind === 'rule' && overlaps(stored, window.since) && !applied.has(stored.memo?.ruleId))
      .map((stored) =>
        stored.end === null
          ? { ...stored, end: window.until, recovery: `The rule "${stored.subject}" no longer applies` }
          : stored,
      );
    return [...found, ...retired];
  },
};

async function read(store: Store, window: Window): Promise<Matches[]> {
  const { db } = store;
  const serverId = window.server.id;
  const rules = (await listRules(db)).filter(({ problem }) => !problem);
  if (rules.length === 0) return [];
  const { name } = await db.selectFrom('servers').select('name').where('id', '=', serverId).executeTakeFirstOrThrow();
  const lastMatches = await readLastMatches(db, serverId);

  const all: Matches[] = [];
  for (const rule of rules.filter(({ servers }) => coversServer(servers, name))) {
    const lastAt = lastMatches.get(rule.id);
    const matches: Matches = { rule, lastAt, hits: [], lines: new Map() };
    const hasNewMatches = (lastAt ?? -Infinity) >= window.since;
    if ('absentForMs' in rule) {
      if (!expectsMatches(rule, lastAt !== undefined, lastAt !== undefined || (await hasMatchedAnywhere(db, rule.id))))
        continue;
      if (hasNewMatches) matches.hits = await readHits(db, { serverId, ruleId: rule.id }, window.since, 1);
    } else if (hasNewMatches) {
      // Read from the open incident's last match, so that later matches that were below the count are added to it.
      const since = Math.min(window.since, earlierBurst(rule, window)?.lastAt ?? Infinity);
      matches.hits = await readHits(db, { serverId, ruleId: rule.id }, since, rule.count, since - rule.withinMs);
      const seqs = findRuleBursts(matches.hits, rule)
        .slice(-MAX_QUOTED)
        .map(({ last }) => last[2]);
      for (const { seq, message } of await readEvents(store, serverId, seqs)) {
        matches.lines.set(seq, clip(message.split('\n', 1)[0] ?? '', 300));
      }
    }
    all.push(matches);
  }
  return all;
}

function storedIncidents({ id }: Rule, { incidents }: Window): Detection[] {
  return incidents.filter(({ kind, memo }) => kind === 'rule' && memo?.ruleId === id).sort((a, b) => a.start - b.start);
}

/** The stored incident that began before the window, and that a match in the window could extend. */
function earlierBurst(rule: CountRule, window: Window): Detection | undefined {
  return storedIncidents(rule, window).findLast(
    ({ start, end, lastAt }) => start < window.since && (end === null || lastAt >= window.since - rule.withinMs),
  );
}

function detectBursts(rule: CountRule, { hits, lines }: Omit<Matches, 'rule'>, window: Window): Detection[] {
  const earlier = earlierBurst(rule, window);
  const stored = storedIncidents(rule, window);
  const incidents = earlier ? [{ ...earlier }] : [];
  for (const { start, firesAt, last } of findRuleBursts(hits, rule)) {
    const [lastAt, , lastSeq] = last;
    const previous = incidents.at(-1);
    const continued = previous && firesAt - previous.lastAt <= rule.withinMs ? previous : undefined;
    if (lastAt < (continued?.lastAt ?? window.since)) continue;
    // Events are numbered as they arrive, so a second run over the same matches adds none.
    const countedSeq = Number(continued?.memo?.countedSeq ?? 0);
    const from = continued?.start ?? start;
    const added = hits.filter(([at, , seq]) => seq > countedSeq && at >= from && at <= lastAt);
    const line = lines.get(lastSeq);
    if (continued) incidents.pop();
    incidents.push({
      ...commonFields(rule),
      start: from,
      end: null,
      lastAt,
      count: (continued?.count ?? 0) + sum(added.map(([, count]) => count)),
      evidence: line ? [line] : ((continued ?? stored.find((known) => known.start === start))?.evidence ?? []),
      memo: { ruleId: rule.id, countedSeq: added.reduce((highest, [, , seq]) => Math.max(highest, seq), countedSeq) },
    });
  }

  const watched = watchedTime(window.incidents, 'logs');
  return incidents.map((incident, index) => {
    const isOver = index < incidents.length - 1 || watched(incident.lastAt, window.until) > rule.withinMs;
    const recovery = (incident.count ?? 0) > 1 ? `The rule "${rule.name}" has stopped firing` : undefined;
    return { ...incident, end: isOver ? incident.lastAt : null, dueAt: incident.lastAt + rule.withinMs, recovery };
  });
}

function detectAbsences(rule: AbsenceRule, { hits, lastAt }: Omit<Matches, 'rule'>, window: Window): Detection[] {
  const { since, until, server } = window;
  // A time from the future was stamped by a clock that has since been put back.
  const times = [...hits.map(([at]) => at), lastAt ?? []].flat().filter((at) => at <= until + SKEW_TOLERANCE_MS);
  const [open] = storedIncidents(rule, window).filter((stored) => overlaps(stored, since));
  let previous = Math.max(rule.createdAt, server.createdAt);
  if (lastAt !== undefined) {
    // Retention may have deleted the match before the window. A stored incident then tells when it was.
    previous = times.findLast((at) => at < since) ?? (open ? open.start - rule.absentForMs : since);
  }
  return findAbsences(times, rule.absentForMs, previous, until)
    .filter(({ end }) => (end ?? Infinity) > rule.createdAt)
    .map(({ start, end }) => ({
      ...commonFields(rule),
      start: Math.max(start, rule.createdAt),
      end,
      lastAt: end ?? Math.max(start, rule.createdAt),
      evidence: [],
      dueAt: Infinity,
      memo: { ruleId: rule.id },
      recovery: `What the rule "${rule.name}" waited for has appeared`,
    }));
}

function commonFields(rule: Rule): Pick<Detection, 'kind' | 'subject' | 'source' | 'severity' | 'role' | 'summary'> {
  const { name, source = null, severity } = rule;
  const summary = `The rule "${name}" fired: ${describeCondition(rule)}`;
  return { kind: 'rule', subject: name, source, severity, role: 'error', summary };
}
