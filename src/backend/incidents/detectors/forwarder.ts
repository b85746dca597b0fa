import { formatBytes, plural } from '../../../common/format.js';
import { readReports } from '../../store/evidence/forwarder.js';
import type { Report } from '../../store/ingest/heartbeat.js';
import { listTroubles } from '../../store/troubles.js';
import { carriedOn, type Detector, findSpells, storedSubjects, timesOf, type Window } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';

type DatedReport = Report & { at: number };

interface Data {
  reports: DatedReport[];
  restores: { startedAt: number; endedAt: number | null; message: string }[];
}

const UNSEEN = { source: null, severity: 'warning', role: 'unseen' } as const;

/** What the forwarder's heartbeats say that it cannot read, cannot deliver or has lost. */
export const forwarder: Detector<Data> = {
  kinds: ['unreadable', 'undelivered', 'loss'],
  topics: ['heartbeat'],
  isContext: true,

  async read(store, { server, since, until }) {
    const troubles = await listTroubles(store.db, since);
    return {
      reports: await readReports(store, server.id, { since, until }),
      restores: troubles.filter(({ kind, startedAt }) => kind === 'restore' && startedAt >= server.createdAt),
    };
  },

  detect: ({ reports, restores }, window) => [
    ...findUnreadable(reports, window),
    ...findUndelivered(reports, window),
    ...findLosses(reports, window),
    ...restores.map(
      ({ startedAt: start, endedAt: end, message }): Detection => ({
        ...{ ...UNSEEN, kind: 'loss', subject: 'restore', start, end, lastAt: start, evidence: [message] },
        summary: 'The backend was restored from a backup, so what had arrived in this time is unseen',
      }),
    ),
  ],
};

function findUnreadable(reports: DatedReport[], window: Window): Detection[] {
  const sources = reports.flatMap(({ unreadable }) => unreadable.map(({ source }) => source));
  return [...new Set([...sources, ...storedSubjects(window, 'unreadable')])].flatMap((subject) => {
    const problemIn = (report?: Report): string | undefined =>
      report?.unreadable.find(({ source }) => source === subject)?.message;
    const isBad = (report: DatedReport): boolean => problemIn(report) !== undefined;
    return findSpells(reports, window, { kind: 'unreadable', subject, isBad }).flatMap((spell) => {
      const message = problemIn(spell.bad.at(-1));
      if (message === undefined) return carriedOn(spell);
      return {
        ...{ ...UNSEEN, ...timesOf(spell), kind: 'unreadable', subject, source: subject, dueAt: Infinity },
        summary: 'The forwarder cannot read a log source, so its errors are unseen',
        evidence: [message.includes(subject) ? message : `${subject}: ${message}`],
        recovery: 'The log source is being read again',
      };
    });
  });
}

function findUndelivered(reports: DatedReport[], window: Window): Detection[] {
  const isBad = ({ undelivered }: DatedReport): boolean => undelivered !== undefined;
  return findSpells(reports, window, { kind: 'undelivered', subject: '', isBad }).flatMap((spell) => {
    const reasons = spell.bad.at(-1)?.undelivered;
    const alertAt = spell.start + RULES.undelivered.alertAfterMs;
    const isBrief = (spell.end ?? window.seenUntil) < alertAt;
    if (!reasons) return carriedOn(spell);
    // A spool that drains just after an outage hid nothing.
    if (isBrief && spell.end !== null) return [];
    return {
      ...{ ...UNSEEN, ...timesOf(spell), kind: 'undelivered', subject: '', evidence: reasons },
      summary: 'The forwarder is not delivering its logs, so the latest errors are unseen',
      recovery: 'Logs are being delivered again',
      noAlert: isBrief,
      dueAt: isBrief ? alertAt : Infinity,
    };
  });
}

function findLosses(reports: DatedReport[], window: Window): Detection[] {
  const { quietMs } = RULES.loss;
  const losses = reports.flatMap((report) => report.losses.map((loss) => ({ ...loss, at: loss.lastAt })));
  const reasons = [...losses.map(({ reason }) => reason), ...storedSubjects(window, 'loss')];
  return [...new Set(reasons.filter((reason) => reason !== 'restore'))].flatMap((subject) => {
    const own = losses.filter(({ reason }) => reason === subject);
    return findSpells(own, window, { kind: 'loss', subject, isBad: () => true, staleMs: quietMs }).flatMap((spell) => {
      const last = spell.bad.at(-1);
      if (!last) return carriedOn(spell);
      const size = last.bytes ? formatBytes(last.bytes) : 'size unknown';
      return {
        ...{ ...UNSEEN, ...timesOf(spell), kind: 'loss', subject, dueAt: last.at + quietMs },
        summary: 'The forwarder lost data, which stays unseen',
        evidence: [`${subject}: ${plural(last.count, 'loss', 'losses')}, ${size} in all`],
      };
    });
  });
}
