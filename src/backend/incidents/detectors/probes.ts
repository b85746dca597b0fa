import { formatDuration } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { median } from '../../../common/numbers.js';
import { MINUTE_MS } from '../../../common/time.js';
import { type Check, readChecks, readLatestChecks } from '../../store/evidence/health.js';
import { type Detector, type Window, watchedTime } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';
import { findIncidents, withStored } from '../spells.js';

/** The checks before the window, which show how often a probe runs and how long it usually takes. */
const CONTEXT_MS = 20 * MINUTE_MS;

/** A probe that is gone for this long has no state any more. */
const GONE_MS = 15 * MINUTE_MS;

/** Oldest first. */
type Probe = { name: string; checks: Check[]; staleMs: number; window: Window };

export const probes: Detector<Check[]> = {
  kinds: ['down', 'starting', 'flapping', 'latency', 'certificate', 'probe-stale'],
  topics: ['checks'],
  isContext: true,

  async read(store, { server, since, until }) {
    if (server.lastHealthAt === null) return [];
    const range = { since: since - CONTEXT_MS, until };
    const older = (await readLatestChecks(store, server.id)).filter(({ at }) => at < range.since);
    return [...older, ...(await readChecks(store, server.id, range))];
  },

  detect(all, window) {
    const byName = groupBy(all, ({ name }) => name);
    return withStored(byName.keys(), window, 'down').flatMap((name) => {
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
  return findIncidents(checks, window, {
    kind: 'down',
    subject: name,
    needed,
    staleMs,
    isBad: ({ status, starting }, open) => status !== 'UP' && (!starting || open?.confirmed === true),
    describe(last, { start, end, confirmed, endedBy }) {
      // An app may fail its check just before it logs its shutdown. A restart that fixes an outage does not excuse it.
      const isNear = (stop: Detection): boolean =>
        !!stop.memo?.isRestart && start >= stop.start - 15_000 && start <= stop.start + MINUTE_MS;
      const isRestart = end !== null && end - start <= RULES.stopped.restartMs && window.incidents.some(isNear);
      const isDown = confirmed && !isRestart;
      return {
        summary:
          (isRestart && 'A health check failed during a clean restart') ||
          (isDown && `A health check ${end === null ? 'is' : 'was'} down`) ||
          (end === null && `The latest health check failed (${needed} in a row count as down)`) ||
          'A health check failed briefly',
        severity: isDown ? 'critical' : end === null ? 'warning' : 'info',
        role: last.httpStatus === 0 ? 'crashed' : 'symptom',
        recovery: endedBy ? 'The health check is up again' : 'The failing health check no longer reports',
        evidence: [describeCheck(last)],
        noAlert: !isDown,
        memo: { isBrief: !confirmed && !isRestart },
      };
    },
  });
}

function findStarting({ name, checks, staleMs, window }: Probe): Detection[] {
  return findIncidents(checks, window, {
    kind: 'starting',
    subject: name,
    staleMs,
    isBad: ({ status, starting }) => status !== 'UP' && starting === 1,
    describe: (last, { end }) => ({
      role: 'symptom',
      noAlert: true,
      severity: end === null ? 'warning' : 'info',
      evidence: [describeCheck(last)],
      summary: end === null ? 'The app is still starting: its health check has not passed yet' : 'The app was starting',
    }),
  });
}

function findFlapping({ name, window }: Probe, outages: Detection[]): Detection[] {
  const { failures, withinMs, quietMs } = RULES.flapping;
  const isOwn = (incident: Detection): boolean => incident.kind === 'down' && incident.subject === name;
  const earlier = window.incidents.filter((incident) => isOwn(incident) && (incident.end ?? Infinity) < window.since);
  const blips = [...earlier, ...outages].filter(({ memo, end }) => memo?.isBrief && end !== null);
  const readings = blips
    .map(({ start, evidence }, index) => ({ at: start, evidence, firstAt: blips[index + 1 - failures]?.start ?? 0 }))
    .filter(({ at, firstAt }) => at - firstAt <= withinMs);
  return findIncidents(readings, window, {
    kind: 'flapping',
    subject: name,
    isBad: () => true,
    staleMs: quietMs,
    describe: ({ at, evidence }) => ({
      severity: 'warning',
      role: 'symptom',
      evidence,
      dueAt: at + quietMs,
      summary: `A health check is flapping: it failed briefly ${failures} times or more in ${formatDuration(withinMs)}`,
      recovery: 'The health check is steady again',
    }),
  });
}

function findSlowness({ name, checks, staleMs, window }: Probe): Detection[] {
  const { slowMs, factor } = RULES.latency;
  // A refused connection is quick, and says nothing about speed.
  const passed = checks.filter(({ status }) => status === 'UP');
  const usuals = new Map<number, number>();
  const usualOf = (start: number, earlier?: Detection): number => {
    if (usuals.has(start)) return usuals.get(start) as number;
    const before = passed.filter(({ at }) => at < start && at >= start - CONTEXT_MS).map(({ latencyMs }) => latencyMs);
    const usualMs = Number(earlier?.memo?.usualMs ?? (before.length < 3 ? Infinity : median(before)));
    usuals.set(start, usualMs);
    return usualMs;
  };
  return findIncidents(passed, window, {
    kind: 'latency',
    subject: name,
    needed: 3,
    neededToEnd: () => 3,
    staleMs,
    isBad: ({ at, latencyMs }, open) =>
      latencyMs >= slowMs && latencyMs >= factor * usualOf(open?.start ?? at, open?.earlier),
    describe({ at, latencyMs }, { start, end, confirmed, earlier }) {
      if (!confirmed && end !== null && end > at) return undefined;
      const usualMs = usualOf(start, earlier);
      const took = latencyMs < 10_000 ? `${latencyMs} ms` : formatDuration(latencyMs);
      return {
        severity: confirmed ? 'warning' : 'info',
        role: 'symptom',
        evidence: [`probe: ${name}`],
        memo: { usualMs },
        summary: `Health check latency rose to ${took} from its usual ${formatDuration(usualMs)}`,
        recovery: 'Health checks are quick again',
      };
    },
  });
}

function findExpiry({ name, checks, staleMs, window }: Probe): Detection[] {
  const readings = checks.flatMap(({ at, certificateExpiresAt: expiresAt }) => (expiresAt ? { at, expiresAt } : []));
  return findIncidents(readings, window, {
    kind: 'certificate',
    subject: name,
    staleMs,
    isBad: ({ at, expiresAt }) => expiresAt - at <= RULES.certificate.aheadMs,
    describe({ at, expiresAt }, { bad, earlier }) {
      // One that is renewed and again has under 14 days is short-lived by design, and renewed with a third of its life left.
      const isRenewed = expiresAt > Number(earlier?.memo?.expiresAt ?? bad[0]?.expiresAt);
      const renewedAt = bad.find((reading) => reading.expiresAt === expiresAt)?.at ?? at;
      const lifeMs = isRenewed ? expiresAt - renewedAt : Number(earlier?.memo?.lifeMs ?? 0);
      return {
        role: 'pressure',
        dueAt: Infinity,
        evidence: [`probe: ${name}`],
        memo: { expiresAt, lifeMs },
        severity: lifeMs > 0 && expiresAt - at > lifeMs / 5 ? 'info' : 'warning',
        summary:
          expiresAt > at ? `A certificate expires in ${formatDuration(expiresAt - at)}` : 'A certificate has expired',
        recovery: 'The certificate has been renewed, or is no longer probed',
      };
    },
  });
}

/** Times in which the forwarder was heard but this probe was not. */
function findGaps({ name, checks, window }: Probe): Detection[] {
  const { minMs, forgetAfterMs } = RULES['probe-stale'];
  const { server, seenUntil } = window;
  const watched = watchedTime(window.incidents, 'samples');
  return checks.flatMap(({ at, receivedAt, intervalMs }, index): Detection | [] => {
    const [previous, next] = [checks[index - 1], checks[index + 1]];
    // A sender need not state its interval.
    const paceMs = Math.max(intervalMs ?? 0, previous ? Math.min(at - previous.at, GONE_MS) : next ? GONE_MS : 0);
    const limitMs = Math.max(minMs, 3 * paceMs);
    const until = next?.at ?? seenUntil;
    if (until - at <= limitMs || watched(at, until) <= limitMs) return [];
    // More of a backlog may be on its way, and a forwarder that has restarted may have lost the probe on purpose.
    if (!next && (seenUntil - receivedAt <= minMs || (server.forwarderStartedAt ?? 0) > at)) return [];
    const forgetAt = at + limitMs + forgetAfterMs;
    return {
      kind: 'probe-stale',
      subject: name,
      source: null,
      severity: 'warning',
      role: 'unseen',
      start: at,
      end: until > forgetAt ? forgetAt : (next?.at ?? null),
      lastAt: at,
      summary: 'A health probe stopped reporting, so whether the app answers is unseen',
      evidence: [`probe: ${name}`],
      recovery: next && 'The health probe reports again',
    };
  });
}
