import { formatBytes, plural } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { type DatedReport, readReports } from '../../store/evidence/forwarder.js';
import { listTroubles, type Trouble } from '../../store/troubles.js';
import type { Detector, Window } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';
import { findIncidents, withStored } from '../spells.js';

const UNSEEN = { severity: 'warning', role: 'unseen' } as const;

/** What the forwarder's heartbeats say that it cannot read, cannot deliver or has lost. */
export const forwarder: Detector<{ reports: DatedReport[]; restores: Trouble[] }> = {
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
    ...restores.map(describeRestore),
  ],
};

function describeRestore({ startedAt: start, endedAt: end, message }: Trouble): Detection {
  const summary = 'The backend was restored from a backup, so what had arrived in this time is unseen';
  return {
    ...UNSEEN,
    kind: 'loss',
    subject: 'restore',
    source: null,
    start,
    end,
    lastAt: start,
    summary,
    evidence: [message],
  };
}

function findUnreadable(reports: DatedReport[], window: Window): Detection[] {
  const sources = reports.flatMap(({ unreadable }) => unreadable.map(({ source }) => source));
  return withStored(sources, window, 'unreadable').flatMap((source) => {
    const readings = reports.map(({ at, unreadable }) => ({ at, ...unreadable.find((one) => one.source === source) }));
    return findIncidents(readings, window, {
      kind: 'unreadable',
      subject: source,
      isBad: ({ message }) => message !== undefined,
      describe: ({ message = '' }) => ({
        ...UNSEEN,
        source,
        dueAt: Infinity,
        recovery: 'The log source is being read again',
        summary: 'The forwarder cannot read a log source, so its errors are unseen',
        evidence: [message.includes(source) ? message : `${source}: ${message}`],
      }),
    });
  });
}

function findUndelivered(reports: DatedReport[], window: Window): Detection[] {
  return findIncidents(reports, window, {
    kind: 'undelivered',
    subject: '',
    isBad: ({ undelivered }) => undelivered !== undefined,
    describe({ undelivered: evidence = [] }, { start, end }) {
      const alertAt = start + RULES.undelivered.alertAfterMs;
      const isBrief = (end ?? window.seenUntil) < alertAt;
      // A spool that drains just after an outage hid nothing.
      if (isBrief && end !== null) return undefined;
      return {
        ...UNSEEN,
        evidence,
        noAlert: isBrief,
        dueAt: isBrief ? alertAt : Infinity,
        summary: 'The forwarder is not delivering its logs, so the latest errors are unseen',
        recovery: 'Logs are being delivered again',
      };
    },
  });
}

function findLosses(reports: DatedReport[], window: Window): Detection[] {
  const { quietMs } = RULES.loss;
  const losses = reports.flatMap((report) => report.losses.map((loss) => ({ ...loss, at: loss.lastAt })));
  const byReason = groupBy(losses, ({ reason }) => reason);
  const reasons = withStored(byReason.keys(), window, 'loss').filter((reason) => reason !== 'restore');
  return reasons.flatMap((subject) =>
    findIncidents(byReason.get(subject) ?? [], window, {
      kind: 'loss',
      subject,
      isBad: () => true,
      staleMs: quietMs,
      describe: ({ at, count, bytes }) => ({
        ...UNSEEN,
        dueAt: at + quietMs,
        summary: 'The forwarder lost data, which stays unseen',
        evidence: [
          `${subject}: ${plural(count, 'loss', 'losses')}, ${bytes ? formatBytes(bytes) : 'size unknown'} in all`,
        ],
      }),
    }),
  );
}
