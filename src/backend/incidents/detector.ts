import type { LockedServer, Topic } from '../store/server-lock.js';
import type { Store } from '../store/store.js';
import type { Detection } from './incident.js';
import type { IncidentKind } from './rules.js';
import type { Thresholds } from './thresholds.js';

/** The time range of one server's history that a detector evaluates. */
export interface Window {
  server: LockedServer;
  thresholds: Thresholds;
  since: number;
  until: number;
  /** From this time on, the detector's topics or its context are known to have changed. A sweep looks further back. */
  changedSince: number;
  /** All detectors are running, by the timer or for a diagnosis. */
  isSweep: boolean;
  /** The end of what is known: `until`, or the last contact of a forwarder that is silent. */
  seenUntil: number;
  /** When the server's history begins. */
  watchedSince: number;
  /** Of every kind, from two hours before `since` on, with what earlier detectors have just found. */
  incidents: Detection[];
}

/**
 * `detect` is pure, and returns every incident of its kinds that overlaps the window: a stored one that it leaves out is
 * deleted. One that began before `since` is among `incidents`, to be carried on.
 */
export interface Detector<Data = unknown> {
  kinds: IncidentKind[];
  /** The arrivals that make it run at once. All detectors also run on a timer. */
  topics: Topic[];
  /** It fetches the past of its open incidents by itself, so `since` need not reach back to their `lastAt`. */
  readsOwnPast?: boolean;
  /** Later detectors depend on its incidents, so they run again when those change. */
  isContext?: boolean;
  read(store: Store, window: Window): Promise<Data>;
  detect(data: Data, window: Window): Detection[];
}

/** How many milliseconds between two times have data. "Nothing happened" is only meaningful for those. */
export type Watched = (from: number, to: number) => number;

export function watchedTime(incidents: Detection[], about: 'logs' | 'samples', source?: string | null): Watched {
  const gaps = incidents
    // Logs that were held up have arrived by the time that their incident ends.
    .filter(({ kind, end, subject }) => {
      const holdsUpLogs = kind === 'undelivered' || (kind === 'unreadable' && subject === source);
      return kind === 'silent' || (about === 'logs' && holdsUpLogs && end === null);
    })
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

/** Like `watchedTime` for logs, except that a silence stops being a gap once its logs have had time to arrive. */
export function loggedTime({ incidents, server, seenUntil }: Window, source?: string | null): Watched {
  const awaitsLogs = ({ end }: Detection): boolean =>
    end === null || (seenUntil - end < CATCH_UP_MS && (server.lastLogAt ?? 0) < end);
  return watchedTime(incidents.filter(awaitsLogs), 'logs', source);
}
