import { type Window, watchedTime } from './detector.js';
import { type Detection, overlaps } from './incident.js';
import type { IncidentKind } from './rules.js';

/** These subjects, and those of the stored incidents of a kind, which must be carried on even with no new readings. */
export function withStored(subjects: Iterable<string>, { incidents, since }: Window, kind: IncidentKind): string[] {
  const stored = incidents.filter((incident) => incident.kind === kind && overlaps(incident, since));
  return [...new Set([...subjects, ...stored.map(({ subject }) => subject)])];
}

/** A stretch in which readings were bad. */
interface Spell<Reading> {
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

type Description = Omit<Detection, 'kind' | 'subject' | 'source' | 'start' | 'end' | 'lastAt'> & Partial<Detection>;

interface SpellRule<Reading> {
  kind: IncidentKind;
  subject: string;
  isBad(reading: Reading, spell: Spell<Reading> | undefined): boolean;
  /** Bad readings in a row that confirm a spell. */
  needed?: number;
  /** Good readings in a row that end a confirmed spell, given the latest of them. */
  neededToEnd?(reading: Reading): number;
  /** With no reading for this long, a spell has ended at its last one. */
  staleMs?: number;
  /** Describes the incident from the spell's last bad reading. Undefined means that the spell is not an incident. */
  describe(last: Reading, spell: Spell<Reading>): Description | undefined;
  /** What to say when a spell ends because its last bad reading is good by a new threshold. */
  describeVoid?(good: Reading): string;
}

/** Makes an incident of each spell. Readings are oldest first, and those before the window are passed over. */
export function findIncidents<Reading extends { at: number }>(
  readings: Reading[],
  window: Window,
  rule: SpellRule<Reading>,
): Detection[] {
  const { kind, subject, describe, describeVoid } = rule;
  return findSpells(readings, window, rule).flatMap((spell) => {
    const { start, end, lastAt, bad, earlier, endedBy } = spell;
    const last = bad.at(-1);
    if (!last)
      return earlier ? { ...earlier, end, recovery: (endedBy && describeVoid?.(endedBy)) ?? earlier.recovery } : [];
    const description = describe(last, spell);
    return description ? { kind, subject, source: null, start, end, lastAt, ...description } : [];
  });
}

function findSpells<Reading extends { at: number }>(
  readings: Reading[],
  { incidents, since, seenUntil }: Window,
  { kind, subject, isBad, needed = 1, neededToEnd, staleMs = Infinity }: SpellRule<Reading>,
): Spell<Reading>[] {
  const watched = watchedTime(incidents, 'samples');
  const own = incidents.filter((stored) => stored.kind === kind && stored.subject === subject);
  const earlier = own.find((stored) => stored.start < since && overlaps(stored, since));
  let open: Spell<Reading> | undefined = earlier && { ...earlier, end: null, confirmed: true, bad: [], earlier };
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
