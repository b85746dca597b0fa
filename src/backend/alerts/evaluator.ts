import { setImmediate } from 'node:timers/promises';
import type { BackendContext } from '../context.js';
import { type GroupActivity, readGroupActivity, readLastLateErrors } from '../store/alerts/groups.js';
import { GAUGES, type Gauge, type Peak, readPeaks } from '../store/alerts/readings.js';
import { readSettingsOf } from '../store/alerts/settings.js';
import { commitDecision, listWatched, readStates, type Watched } from '../store/alerts/states.js';
import { checkBacklog } from './checks/backlog.js';
import { checkGroups, NEWS_MS } from './checks/groups.js';
import { checkHealth } from './checks/health.js';
import { limitOf, type Review } from './checks/review.js';
import { checkSilence, lastHeardAt } from './checks/silence.js';
import { checkUsage } from './checks/usage.js';
import { isOpen, parseState } from './conditions.js';
import type { Notice } from './notice.js';

/** Repeats, and recoveries that no arrival announces, wait for a look at every server. */
const SWEEP_MS = 20_000;

/** A request is stamped when it arrives, and committed a little later. */
const COMMIT_LAG_MS = 10_000;

/** What the queries for all servers at once found about one of them. */
interface Arrivals {
  /** Absent when no error has arrived. */
  groups?: GroupActivity[];
  /** Of the last error that arrived as backlog. */
  lateSeq?: number;
  peaks: Partial<Record<Gauge, Peak>>;
}

/** The arrivals at a server's last review, and when time alone makes the next one due. */
interface LastLook {
  server: Watched;
  at: number;
  againAt: number;
}

/**
 * Turns what is in the store into notices in the outbox. Every replica runs one. What it remembers only saves work:
 * a server is reviewed when something has arrived from it, and its history is read only if that looks like trouble.
 */
export class Evaluator {
  readonly #context: BackendContext;
  readonly #onRaised: (notices: Notice[]) => void;
  #looks = new Map<number, LastLook>();
  #sweptAt = 0;
  #ranAt: number;
  #listeningSince: number;

  constructor(context: BackendContext, onRaised: (notices: Notice[]) => void) {
    this.#context = context;
    this.#onRaised = onRaised;
    this.#listeningSince = context.now();
    this.#ranAt = context.now() - NEWS_MS;
  }

  /** Forwarders could not be heard until now, through no fault of theirs. */
  noteDeafness(): void {
    this.#listeningSince = this.#context.now();
  }

  async run(): Promise<void> {
    const now = this.#context.now();
    if (now - this.#sweptAt >= SWEEP_MS) {
      this.#looks.clear();
      this.#sweptAt = now;
    }
    const watched = await listWatched(this.#context.store.db);
    const hasNews = (server: Watched, ...marks: Exclude<keyof Watched, 'name'>[]): boolean => {
      const look = this.#looks.get(server.id);
      // More may have arrived in the very millisecond of the last look.
      return !look || marks.some((mark) => look.server[mark] !== server[mark] || server[mark] === look.at);
    };
    const idsOf = (test: (server: Watched) => boolean): number[] => watched.filter(test).map(({ id }) => id);
    const withErrors = idsOf((server) => hasNews(server, 'lastErrorAt'));
    const withSamples = idsOf((server) => hasNews(server, 'lastMetricAt', 'lastHealthAt'));
    const byTime = idsOf(({ id }) => now >= (this.#looks.get(id)?.againAt ?? 0));
    const due = new Set([...withErrors, ...withSamples, ...byTime]);
    if (due.size > 0)
      await this.#reviewAll(
        watched.filter(({ id }) => due.has(id)),
        withErrors,
        withSamples,
        now,
      );
    this.#ranAt = now;
  }

  async #reviewAll(due: Watched[], withErrors: number[], withSamples: number[], now: number): Promise<void> {
    const { db } = this.#context.store;
    const listed = new Map(due.map((server) => [server.id, server]));
    // States first: what is read after them is at least as new as what they were decided on.
    const servers = await readStates(db, [...listed.keys()]);
    const settingsOf = await readSettingsOf(db, [...listed.keys()], now);
    const arrivals = await this.#readArrivals(withErrors, withSamples, now);
    for (const { version, state: saved, ...server } of servers) {
      const review: Review = { db, server, state: parseState(saved, now), now, ...settingsOf(server.id) };
      const before = JSON.stringify(review.state);
      const notices = await runChecks(review, arrivals.get(server.id) ?? { peaks: {} }, this.#listeningSince);
      const state = JSON.stringify(review.state);
      if (state !== before) {
        const isOurs = await commitDecision(db, { serverId: server.id, version, state, notices }, this.#context.now());
        // SQLite blocks, and ingest must not wait for many servers' commits in a row.
        await setImmediate();
        if (!isOurs) continue;
        this.#onRaised(notices);
      }
      this.#looks.set(server.id, {
        server: listed.get(server.id) as Watched,
        at: now,
        againAt: this.#nextLookAt(review),
      });
    }
  }

  async #readArrivals(withErrors: number[], withSamples: number[], now: number): Promise<Map<number, Arrivals>> {
    const { db } = this.#context.store;
    const since = this.#ranAt - COMMIT_LAG_MS;
    const arrivals = new Map<number, Arrivals>(withSamples.map((id) => [id, { peaks: {} }]));
    for (const id of withErrors) arrivals.set(id, { peaks: {}, groups: [] });
    if (withErrors.length > 0) {
      for (const group of await readGroupActivity(db, withErrors, since, now)) {
        arrivals.get(group.serverId)?.groups?.push(group);
      }
      for (const { serverId, lateSeq } of await readLastLateErrors(db, withErrors, since, now)) {
        (arrivals.get(serverId) as Arrivals).lateSeq = lateSeq;
      }
    }
    for (const gauge of withSamples.length > 0 ? GAUGES : []) {
      for (const peak of await readPeaks(db, gauge, withSamples, since)) {
        (arrivals.get(peak.serverId) as Arrivals).peaks[gauge] = peak;
      }
    }
    return arrivals;
  }

  #nextLookAt({ server, state, thresholds, now }: Review): number {
    if (state.backlog.waitingSince) return now;
    const silentAt = Math.max(lastHeardAt(server), this.#listeningSince) + thresholds.silenceSeconds * 1000;
    return silentAt > now ? silentAt : Number.POSITIVE_INFINITY;
  }
}

async function runChecks(
  review: Review,
  { groups, lateSeq = 0, peaks }: Arrivals,
  listeningSince: number,
): Promise<Notice[]> {
  const { server, state, thresholds, now } = review;
  const notices = checkSilence(review, listeningSince);
  const isHeard = now - lastHeardAt(server) < thresholds.silenceSeconds * 1000;
  if (groups) notices.push(...(await checkGroups(review, groups, isHeard)));
  let hasBacklog = state.backlog.waitingSince !== undefined || lateSeq > state.backlog.seq;
  for (const gauge of GAUGES) {
    const arrived = peaks[gauge];
    if (!arrived) continue;
    const { above } = limitOf(gauge, thresholds);
    hasBacklog ||= (arrived.latePeak ?? 0) > above;
    const wasInTrouble = Object.values(state.conditions).some((known) => known.kind === gauge && isOpen(known));
    if (!wasInTrouble && (arrived.peak ?? 0) <= above) continue;
    notices.push(...(await (gauge === 'health' ? checkHealth(review) : checkUsage(review, gauge))));
  }
  return hasBacklog ? [...notices, ...(await checkBacklog(review, lateSeq))] : notices;
}
