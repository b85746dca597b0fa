import { formatCount, plural } from '../../../common/format.js';
import { sum } from '../../../common/numbers.js';
import { logZoneBehind } from '../../diagnosis/slow-clock.js';
import { isFarAboveBaseline } from '../../diagnosis/thresholds.js';
import { groupEvidence } from '../../diagnosis/wording.js';
import { type LateGroup, readLateGroups, WINDOW_MS } from '../../store/alerts/groups.js';
import { type Excess, GAUGES, type Gauge, readExcess } from '../../store/alerts/readings.js';
import { conditionKey, isOpen } from '../conditions.js';
import { code, time } from '../markdown.js';
import type { Notice } from '../notice.js';
import { NEWS_MS, usualPerWindow } from './groups.js';
import { tellMisdated } from './misdated.js';
import { limitOf, type Review } from './review.js';
import { nameResource } from './usage.js';

/** A replay is over after this much quiet. One that goes on is summarised as far as it has come. */
const SETTLE_MS = 1000;
const MAX_WAIT_MS = 30_000;
const MAX_LINES = 3;

type LateExcess = Excess & { gauge: Gauge };

/** One notice for the trouble in data that arrived late. `lateSeq` is of the last error that did. */
export async function checkBacklog(review: Review, lateSeq: number): Promise<Notice[]> {
  const { db, server, state, thresholds, muted, now } = review;
  const { seq, seenSeq = seq, waitingSince = now } = state.backlog;
  const waitFor = (lastArrival: number): boolean => {
    const waits = now - lastArrival < SETTLE_MS && now - waitingSince < MAX_WAIT_MS;
    if (waits) Object.assign(state.backlog, { waitingSince, seenSeq: Math.max(seenSeq, lateSeq) });
    return waits;
  };
  // Reading a long replay's groups again each second would slow the replay.
  if (lateSeq > seenSeq && waitFor(server.lastErrorAt ?? 0)) return [];

  const arrivedAfter = Math.max(state.backlog.arrival, now - NEWS_MS);
  const groups = await readLateGroups(db, server.id, seq, now - NEWS_MS);
  const excesses: LateExcess[] = [];
  for (const gauge of GAUGES) {
    const { above } = limitOf(gauge, thresholds);
    const rows = await readExcess(db, gauge, { serverId: server.id, above, arrivedAfter, lateOnly: true });
    excesses.push(...rows.map((row) => ({ ...row, gauge })));
  }

  const lastArrival = (rows: { lastReceivedAt: number }[]): number =>
    Math.max(0, ...rows.map((row) => row.lastReceivedAt));
  if (waitFor(lastArrival([...groups, ...excesses]))) return [];
  state.backlog = {
    seq: Math.max(seq, ...groups.map((group) => group.lateSeq)),
    arrival: Math.max(state.backlog.arrival, lastArrival(excesses)),
  };

  // What is still going on has an alert of its own.
  const isOver = (key: string): boolean => !isOpen(state.conditions[key]);
  const unusual = groups.filter(
    (group) => isUnusual(group) && !muted.has(group.fingerprint) && isOver(conditionKey('group', group.fingerprint)),
  );
  const lasting = excesses.filter(
    ({ gauge, subject, count }) => count >= limitOf(gauge, thresholds).readings && isOver(conditionKey(gauge, subject)),
  );
  const zoneMs = logZoneBehind(server);
  const fresh = zoneMs > 0 ? unusual.filter(({ lateUntil }) => now - (lateUntil + zoneMs) < WINDOW_MS) : [];
  const past = unusual.filter((group) => !fresh.includes(group));
  return [...fresh.flatMap((group) => tellMisdated(review, group, zoneMs)), ...summarise(past, lasting, now)];
}

function isUnusual({ count, firstAt, late, lateFrom, lateUntil }: LateGroup): boolean {
  const windows = Math.max(1, (lateUntil - lateFrom) / WINDOW_MS);
  return count === late || isFarAboveBaseline(late, windows * usualPerWindow(count - late, lateFrom - firstAt));
}

function summarise(groups: LateGroup[], excesses: LateExcess[], now: number): Notice[] {
  if (groups.length + excesses.length === 0) return [];
  const since = Math.min(...groups.map((group) => group.lateFrom), ...excesses.map((excess) => excess.firstAt));
  const until = Math.max(...groups.map((group) => group.lateUntil), ...excesses.map((excess) => excess.lastAt));
  const errors = sum(groups.map(({ late }) => late));
  const worstFirst = excesses.toSorted((a, b) => GAUGES.indexOf(b.gauge) - GAUGES.indexOf(a.gauge));
  const lines = [
    `This is about the past, from ${time(since, now)} to ${time(until, now)}. The data arrived late, as a backlog.`,
    ...worstFirst
      .slice(0, MAX_LINES)
      .map(({ gauge, subject, count, peak }) =>
        gauge === 'health'
          ? `- ${plural(count, 'check')} of ${code(subject, 40)} failed`
          : `- ${nameResource(gauge, subject)} reached ${Math.round(peak)}%`,
      ),
    ...(errors > 0 ? [`- ${plural(errors, 'error')} in ${plural(groups.length, 'new or spiking group')}`] : []),
  ];
  const evidence = groups.slice(0, MAX_LINES).map((group) => `${formatCount(group.late)}× ${groupEvidence(group)[0]}`);
  return [
    {
      key: 'backlog',
      kind: 'backlog',
      phase: 'past',
      headline: 'had trouble earlier',
      detail: lines.join('\n'),
      evidence,
      since,
      until,
    },
  ];
}
