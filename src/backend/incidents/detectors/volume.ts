import { formatRate } from '../../../common/format.js';
import { median } from '../../../common/numbers.js';
import { floorTo, MINUTE_MS } from '../../../common/time.js';
import { type LogVolume, readLogVolume } from '../../store/evidence/logs.js';
import { type Detector, type Window, watchedTime } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';
import { findIncidents } from '../spells.js';

const { busyMinutes, busyLines, quietMs } = RULES['quiet-log'];

/** Far fewer or far more lines than before, over all of a server's logs. */
export const volume: Detector<LogVolume[]> = {
  kinds: ['quiet-log', 'surge'],
  topics: ['logs'],
  read: (store, { server, since, until }) =>
    readLogVolume(store, server.id, { since: since - (busyMinutes + 3) * MINUTE_MS - quietMs, until }, MINUTE_MS),
  detect: (minutes, window) => [...findQuiet(minutes, window), ...findSurges(minutes, window)],
};

/** A log that was written without pause and then stopped: the app may hang, or write somewhere else now. */
function findQuiet(minutes: LogVolume[], { incidents, seenUntil }: Window): Detection[] {
  const watched = watchedTime(incidents, 'logs');
  return minutes.flatMap(({ start, lastAt }, index): Detection | [] => {
    const end = minutes[index + 1]?.firstAt ?? null;
    if (index < busyMinutes || watched(lastAt, end ?? seenUntil) < quietMs) return [];
    const before = minutes.slice(index - busyMinutes, index);
    if (before[0]?.start !== start - busyMinutes * MINUTE_MS || before.some(({ total }) => total < busyLines))
      return [];
    return {
      kind: 'quiet-log',
      subject: '',
      source: null,
      severity: 'warning',
      role: 'symptom',
      noAlert: true,
      start: lastAt,
      end,
      lastAt,
      evidence: [],
      summary: `Nothing is logged, after a steady ${formatRate(median(before.map(({ total }) => total)))}`,
    };
  });
}

function findSurges(minutes: LogVolume[], window: Window): Detection[] {
  const readings = minutes
    .filter(({ start }) => start < floorTo(window.seenUntil, MINUTE_MS))
    .map(({ start, total, warnings, errors }) => ({ at: start + MINUTE_MS, lines: total - warnings - errors }));
  const usualAt = (start: number, earlier?: Detection): number => {
    const before = readings.filter(({ at }) => at < start && at >= start - busyMinutes * MINUTE_MS);
    return Number(earlier?.memo?.usual ?? (before.length < 5 ? Infinity : median(before.map(({ lines }) => lines))));
  };
  return findIncidents(readings, window, {
    kind: 'surge',
    subject: '',
    staleMs: 2 * MINUTE_MS,
    isBad: ({ at, lines }, open) =>
      lines > RULES.surge.margin && lines >= 5 * usualAt(open?.start ?? at, open?.earlier) + RULES.surge.margin,
    describe({ lines }, { start, earlier }) {
      const usual = usualAt(start, earlier);
      const summary = `Ordinary log lines rose to ${formatRate(lines)} from ${formatRate(usual)}`;
      return { severity: 'info', role: 'pressure', summary, evidence: [], dueAt: Infinity, memo: { usual } };
    },
  });
}
