import { formatDuration } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { median } from '../../../common/numbers.js';
import { MINUTE_MS } from '../../../common/time.js';
import { type Check, readChecks, readLatestChecks } from '../../store/evidence/health.js';
import {
  carriedOn,
  type Detector,
  findSpells,
  storedSubjects,
  timesOf,
  type Window,
  watchedTime,
} from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';

/** The checks before the window, which show how often a probe runs and how long it usually takes. */
const CONTEXT_MS = 20 * MINUTE_MS;

/** A probe that is gone for this long has no state any more. */
const GONE_MS = 15 * MINUTE_MS;

/** Oldest first. */
type Probe = { name: string; checks: Check[]; staleMs: number; window: Window };

export const probes: Detector<Check[]> = {
  kinds: ['down', 'starting', 'flapping', 'latency', 'certificate', 'probe-stale'],
  topics: ['checks'],

  async read(store, { server, since, until }) {
    if (server.lastHealthAt === null) return [];
    const range = { since: since - CONTEXT_MS, until };
    const older = (await readLatestChecks(store, server.id)).filter(({ at }) => at < range.since);
    return [...older, ...(await readChecks(store, server.id, range))];
  },

  detect(all, window) {
    const byName = groupBy(all, ({ name }) => name);
    const names = new Set([...byName.keys(), ...storedSubjects(window, 'down')]);
    return [...names].flatMap((name) => {
      const checks = byName.get(name) ?? [];
      const probe = { name, checks, window, staleMs: Math.max(GONE_MS, 3 * (checks.at(-1)?.intervalMs ?? 0)) };
      const outages = findOutages(probe);
      const others = [findStarting, findSlowness, findExpiry, findGaps].flatMap((find) => find(probe));
      return [...outages, ...findFlapping(probe, outages), ...others];
    });
  },
};

/** Untrusted. */
function describeCheck({ name, status, httpStatus, message }: Check): string {
  const reply = httpStatus === 0 ? 'no reply' : `HTTP ${httpStatus}`;
  return `${name}: ${status}, ${message.includes(reply) ? message : [reply, message].filter(Boolean).join(': ')}`;
}

/** A failure within `startPeriod` counts towards no outage, but neither does it end one. */
function findOutages({ name, checks, staleMs, window }: Probe): Detection[] {
  const needed = window.thresholds.healthFailures;
  const isBad = ({ status, starting }: Check): boolean => status !== 'UP' && !starting;
  return findSpells(checks, window, {
    ...{ kind: 'down', subject: name, needed, staleMs },
    isBad: (check, open) => isBad(check) || (check.status !== 'UP' && open?.confirmed === true),
  }).flatMap((spell): Detection[] => {
    const { start, end, confirmed } = spell;
    const last = spell.bad.at(-1);
    if (!last) return carriedOn(spell);
    const isRestart =
      end !== null &&
      end - start <= RULES.stopped.restartMs &&
      window.incidents.some((stop) => stop.memo?.isRestart && Math.abs(start - stop.start) <= MINUTE_MS);
    const isDown = confirmed && !isRestart;
    const summary =
      (isRestart && 'A health check failed during a clean restart') ||
      (isDown && `A health check ${end === null ? 'is' : 'was'} down`) ||
      (end === null
        ? `The latest health check failed (${needed} in a row count as down)`
        : 'A health check failed briefly');
    return [
      {
        ...{ ...timesOf(spell), kind: 'down', subject: name, source: null, summary, evidence: [describeCheck(last)] },
        severity: isDown ? 'critical' : end === null ? 'warning' : 'info',
        role: last.httpStatus === 0 ? 'crashed' : 'symptom',
        noAlert: !isDown,
        recovery: spell.endedBy ? 'The health check is up again' : 'The failing health check no longer reports',
        memo: { isBrief: !confirmed && !isRestart },
      },
    ];
  });
}

function findStarting({ name, checks, staleMs, window }: Probe): Detection[] {
  const isBad = ({ status, starting }: Check): boolean => status !== 'UP' && starting === 1;
  return findSpells(checks, window, { kind: 'starting', subject: name, isBad, staleMs }).map((spell) => ({
    ...{ ...timesOf(spell), kind: 'starting', subject: name, source: null, role: 'symptom', noAlert: true },
    severity: spell.end === null ? 'warning' : 'info',
    summary:
      spell.end === null ? 'The app is still starting: its health check has not passed yet' : 'The app was starting',
    evidence: spell.bad.slice(-1).map(describeCheck),
  }));
}

function findFlapping({ name, window }: Probe, outages: Detection[]): Detection[] {
  const { failures, withinMs, quietMs } = RULES.flapping;
  const isOwn = (incident: Detection): boolean => incident.kind === 'down' && incident.subject === name;
  const earlier = window.incidents.filter((incident) => isOwn(incident) && (incident.end ?? Infinity) < window.since);
  const blips = [...earlier, ...outages].filter(({ memo, end }) => memo?.isBrief && end !== null);
  const readings = blips
    .map(({ start, evidence }, index) => ({ at: start, evidence, firstAt: blips[index + 1 - failures]?.start ?? 0 }))
    .filter(({ at, firstAt }) => at - firstAt <= withinMs);
  return findSpells(readings, window, { kind: 'flapping', subject: name, isBad: () => true, staleMs: quietMs }).flatMap(
    (spell) => {
      const last = spell.bad.at(-1);
      if (!last) return carriedOn(spell);
      return {
        ...{ ...timesOf(spell), kind: 'flapping', subject: name, source: null, severity: 'warning', role: 'symptom' },
        summary: `A health check is flapping: it failed briefly ${failures} times or more in ${formatDuration(withinMs)}`,
        evidence: last.evidence,
        recovery: 'The health check is steady again',
        dueAt: last.at + quietMs,
      };
    },
  );
}

function findSlowness({ name, checks, staleMs, window }: Probe): Detection[] {
  const { slowMs, factor } = RULES.latency;
  // A refused connection is quick, and says nothing about speed.
  const passed = checks.filter(({ status }) => status === 'UP');
  const usualBefore = (time: number): number => {
    const before = passed.filter(({ at }) => at < time && at >= time - CONTEXT_MS);
    return before.length < 3 ? Infinity : median(before.map(({ latencyMs }) => latencyMs));
  };
  const usuals = new Map<number, number>();
  const usualOf = (start: number, earlier?: Detection): number => {
    if (!usuals.has(start)) usuals.set(start, Number(earlier?.memo?.usualMs ?? usualBefore(start)));
    return usuals.get(start) ?? Infinity;
  };
  return findSpells(passed, window, {
    ...{ kind: 'latency', subject: name, needed: 3, neededToEnd: () => 3, staleMs },
    isBad: ({ at, latencyMs }, open) =>
      latencyMs >= slowMs && latencyMs >= factor * usualOf(open?.start ?? at, open?.earlier),
  }).flatMap((spell): Detection[] => {
    const last = spell.bad.at(-1);
    if (!last) return carriedOn(spell);
    if (!spell.confirmed && spell.end !== null) return [];
    const usualMs = usualOf(spell.start, spell.earlier);
    const took = last.latencyMs < 10_000 ? `${last.latencyMs} ms` : formatDuration(last.latencyMs);
    return [
      {
        ...{ ...timesOf(spell), kind: 'latency', subject: name, source: null, role: 'symptom', memo: { usualMs } },
        severity: spell.confirmed ? 'warning' : 'info',
        summary: `Health check latency rose to ${took} from its usual ${formatDuration(usualMs)}`,
        evidence: [`probe: ${name}`],
        recovery: 'Health checks are quick again',
      },
    ];
  });
}

function findExpiry({ name, checks, staleMs, window }: Probe): Detection[] {
  const readings = checks.flatMap(({ at, certificateExpiresAt: expiresAt }) =>
    expiresAt === null ? [] : [{ at, expiresAt }],
  );
  return findSpells(readings, window, {
    ...{ kind: 'certificate', subject: name, staleMs },
    isBad: ({ at, expiresAt }) => expiresAt - at <= RULES.certificate.aheadMs,
  }).flatMap((spell) => {
    const last = spell.bad.at(-1);
    if (!last) return carriedOn(spell);
    // One that is renewed and again has under 14 days is short-lived by design, and renewed with a third of its life left.
    const renewed = spell.bad.find(({ expiresAt }) => expiresAt === last.expiresAt);
    const isRenewed = renewed && last.expiresAt > Number(spell.earlier?.memo?.expiresAt ?? spell.bad[0]?.expiresAt);
    const lifeMs = Number(isRenewed ? last.expiresAt - renewed.at : (spell.earlier?.memo?.lifeMs ?? 0));
    const leftMs = last.expiresAt - last.at;
    return {
      ...{ ...timesOf(spell), kind: 'certificate', subject: name, source: null, role: 'pressure', dueAt: Infinity },
      severity: lifeMs > 0 && leftMs > lifeMs / 5 ? 'info' : 'warning',
      summary: leftMs > 0 ? `A certificate expires in ${formatDuration(leftMs)}` : 'A certificate has expired',
      evidence: [`probe: ${name}`],
      recovery: 'The certificate has been renewed, or is no longer probed',
      memo: { expiresAt: last.expiresAt, lifeMs },
    };
  });
}

/** Times in which the forwarder was heard but this probe was not. */
function findGaps({ name, checks, window }: Probe): Detection[] {
  const { minMs, forgetAfterMs } = RULES['probe-stale'];
  const { server, seenUntil } = window;
  const watched = watchedTime(window.incidents, 'samples');
  return checks.flatMap(({ at, receivedAt, intervalMs }, index): Detection[] => {
    const [previous, next] = [checks[index - 1], checks[index + 1]];
    // A sender need not state its interval.
    const paceMs = Math.max(intervalMs ?? 0, previous ? Math.min(at - previous.at, GONE_MS) : next ? GONE_MS : 0);
    const limitMs = Math.max(minMs, 3 * paceMs);
    const until = next?.at ?? seenUntil;
    if (until - at <= limitMs || watched(at, until) <= limitMs) return [];
    // More of a backlog may be on its way, and a forwarder that has restarted may have lost the probe on purpose.
    if (!next && (seenUntil - receivedAt <= minMs || (server.forwarderStartedAt ?? 0) > at)) return [];
    const forgetAt = at + limitMs + forgetAfterMs;
    return [
      {
        ...{ kind: 'probe-stale', subject: name, source: null, severity: 'warning', role: 'unseen' },
        ...{ start: at, end: until > forgetAt ? forgetAt : (next?.at ?? null), lastAt: at },
        summary: 'A health probe stopped reporting, so whether the app answers is unseen',
        evidence: [`probe: ${name}`],
        recovery: next && 'The health probe reports again',
      },
    ];
  });
}
