import type { LockedServer, Topic } from '../store/server-lock.js';
import type { Store } from '../store/store.js';
import { type Detection, overlaps } from './incident.js';
import type { Kind } from './rules.js';
import type { Thresholds } from './thresholds.js';

/** The stretch of one server's history that a detector is to judge. */
export interface Window {
  server: LockedServer;
  thresholds: Thresholds;
  since: number;
  until: number;
  /** All detectors are running, by the timer or for a diagnosis. */
  isSweep: boolean;
  /** The end of what is known: `until`, or the last contact of a forwarder that is silent. */
  seenUntil: number;
  /** When the server's history begins. */
  watchedSince: number;
  /** Those of any kind that reach to within two hours of `since`, with what earlier detectors have just found. */
  incidents: Detection[];
}

/**
 * `detect` is pure, and returns every incident of its kinds that overlaps the window: a stored one that it leaves out is
 * deleted. One that began before `since` is among `incidents`, to be carried on.
 */
export interface Detector<Data = unknown> {
  kinds: Kind[];
  /** The arrivals that make it run at once. All detectors also run on a timer. */
  topics: Topic[];
  /** It fetches the past of its open incidents by itself, so `since` need not reach back to their `lastAt`. */
  readsOwnPast?: boolean;
  /** Its incidents change what the later detectors find. */
  isContext?: boolean;
  read(store: Store, window: Window): Promise<Data>;
  detect(data: Data, window: Window): Detection[];
}

/** How much of the time between two moments was seen. Only then does "nothing happened" mean anything. */
export type Watched = (from: number, to: number) => number;

export function watchedTime(incidents: Detection[], about: 'logs' | 'samples'): Watched {
  const gaps = incidents
    // Logs that were held up have arrived by the time that their incident ends.
    .filter(({ kind, end }) => kind === 'silent' || (about === 'logs' && kind === 'undelivered' && end === null))
    .sort((a, b) => a.start - b.start);
  return (from, to) => {
    let watched = 0;
    let reached = from;
    for (const { start, end } of gaps) {
      if (start >= to) break;
      watched += Math.max(0, start - reached);
      reached = Math.max(reached, end ?? to);
    }
    return watched + Math.max(0, to - reached);
  };
}

/** How long a forwarder that is back may take to send what was logged meanwhile. */
const CATCH_UP_MS = 10_000;

/** How much of the time between two moments the logs have arrived for. After a silence they catch up, unlike samples. */
export function loggedTime({ incidents, server, seenUntil }: Window): Watched {
  const awaitsLogs = ({ end }: Detection): boolean =>
    end === null || (seenUntil - end < CATCH_UP_MS && (server.lastLogAt ?? 0) < end);
  return watchedTime(incidents.filter(awaitsLogs), 'logs');
}

/** The subjects of the stored incidents of a kind that overlap the window. */
export function storedSubjects({ incidents, since }: Window, kind: Kind): string[] {
  return incidents
    .filter((incident) => incident.kind === kind && overlaps(incident, since))
    .map(({ subject }) => subject);
}

/** A stretch in which readings were bad. */
export interface Spell<Reading> {
  start: number;
  end: number | null;
  lastAt: number;
  /** Whether enough bad readings came in a row. */
  confirmed: boolean;
  /** Those in the window. Empty only if `earlier` was judged by another threshold, or its readings are deleted. */
  bad: Reading[];
  /** The first good reading after it. */
  endedBy?: Reading;
  /** The stored incident that it carries on. */
  earlier?: Detection;
}

interface SpellRule<Reading> {
  kind: Kind;
  subject: string;
  isBad(reading: Reading, spell: Spell<Reading> | undefined): boolean;
  /** Bad readings in a row that confirm a spell. */
  needed?: number;
  /** Good readings in a row that end a confirmed spell, given the latest of them. */
  neededToEnd?(reading: Reading): number;
  /** With no reading for this long, a spell has ended at its last one. */
  staleMs?: number;
}

/** Readings are oldest first, and those before the window are passed over. */
export function findSpells<Reading extends { at: number }>(
  readings: Reading[],
  { incidents, since, seenUntil }: Window,
  { kind, subject, isBad, needed = 1, neededToEnd, staleMs = Infinity }: SpellRule<Reading>,
): Spell<Reading>[] {
  const watched = watchedTime(incidents, 'samples');
  const earlier = incidents.find(
    (stored) => stored.kind === kind && stored.subject === subject && stored.start < since && overlaps(stored, since),
  );
  let open: Spell<Reading> | undefined = earlier && {
    ...{ start: earlier.start, end: null, lastAt: earlier.lastAt, confirmed: true, bad: [], earlier },
  };
  const spells = open ? [open] : [];
  let good: Reading[] = [];
  let previousAt = since;
  const closeIfStale = (at: number): void => {
    if (!open || at - previousAt <= staleMs || watched(previousAt, at) <= staleMs) return;
    open.end = previousAt;
    open = undefined;
  };

  for (const reading of readings) {
    if (reading.at < since) continue;
    closeIfStale(reading.at);
    previousAt = reading.at;
    if (isBad(reading, open)) {
      if (!open) {
        open = { start: reading.at, end: null, lastAt: reading.at, confirmed: false, bad: [] };
        spells.push(open);
      }
      open.confirmed ||= open.bad.length + 1 >= needed;
      open.bad.push(reading);
      // Until it is confirmed, the next window must hold all of it, to count the readings.
      if (open.confirmed) open.lastAt = reading.at;
      good = [];
    } else if (open) {
      good.push(reading);
      // Its last bad reading is good now, so the threshold has been raised.
      const isVoid = open.bad.length === 0 && reading.at >= open.lastAt;
      if (open.confirmed && !isVoid && good.length < (neededToEnd?.(reading) ?? 1)) continue;
      open.endedBy = good[0];
      const [badAt, goodAt] = [open.bad.at(-1)?.at ?? open.lastAt, (good[0] ?? reading).at];
      // Nothing shows how long it went on while the forwarder was silent.
      open.end = staleMs < Infinity && watched(badAt, goodAt) < goodAt - badAt ? badAt : goodAt;
      open = undefined;
    }
  }
  closeIfStale(seenUntil);
  return spells;
}

/** The part of an incident that its spell decides. */
export function timesOf({ start, end, lastAt }: Spell<unknown>): Pick<Detection, 'start' | 'end' | 'lastAt'> {
  return { start, end, lastAt };
}

/** For a spell with no bad reading in the window: its stored incident, ended if it has. */
export function carriedOn({ earlier, end }: Spell<unknown>): Detection[] {
  return earlier ? [{ ...earlier, end }] : [];
}
