import { formatBytes } from '../../../common/format.js';
import type { ContainerInfo, Heartbeat, Loss, Problem } from '../../../protocol/wire.js';
import type { LifecycleTable } from '../schema.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { significantSkew } from './clock.js';
import { storeLifecycle } from './sources.js';

/** What a heartbeat says is going unseen. Its strings are untrusted. */
export interface Report {
  unreadable: Pick<Problem, 'source' | 'message'>[];
  /** The reasons, while logs are held up. */
  undelivered?: string[];
  /** Those that have grown since the heartbeat before. */
  losses: Loss[];
}

/** With more than this waiting to be sent, the newest lines are not here yet. */
const BEHIND_BYTES = 8 * 1024 * 1024;

/** Logs that wait, and yet none has arrived for this long, are stuck. */
const STUCK_MS = 15_000;

const ALL_SEEN = JSON.stringify({ unreadable: [], losses: [] } satisfies Report);

const SELECT_LAST = `select heartbeat,
  (select report from reports where server_id = servers.id order by at desc limit 1) as report from servers where id = ?`;

export function storeHeartbeat(outer: Store, arrival: Arrival, heartbeat: Heartbeat): Promise<void> {
  const { serverId, receivedAt } = arrival;
  const clockSkewMs = heartbeat.ts - receivedAt;
  const place = (ts: number): number => Math.min(ts - significantSkew(clockSkewMs), receivedAt);

  return commitArrival(outer, arrival, async (store, { lastLogAt }) => {
    const [stored] = await selectRows<Record<'heartbeat' | 'report', string | null>>(store, SELECT_LAST, [serverId]);
    const previous: Heartbeat | null = JSON.parse(stored?.heartbeat ?? 'null');

    const losses = heartbeat.losses
      .filter(({ reason, lastAt }) => lastAt !== previous?.losses.find((loss) => loss.reason === reason)?.lastAt)
      .map((loss) => ({ ...loss, lastAt: place(loss.lastAt) }));
    const report = JSON.stringify({
      unreadable: heartbeat.problems
        .filter(({ kind }) => kind === 'logs')
        .map(({ source, message }) => ({ source, message })),
      undelivered: whyUndelivered(heartbeat, receivedAt - (lastLogAt ?? 0) > STUCK_MS),
      losses,
    } satisfies Report);
    const isNews = report !== (stored?.report ?? ALL_SEEN);

    const marks = (heartbeat.sendsLifecycle ? [] : (heartbeat.containers ?? []))
      .flatMap((container) => marksOf(container, previous, heartbeat.ts))
      .map((mark) => ({ ...mark, serverId, at: place(mark.ts), receivedAt }));
    const news = await storeLifecycle(store, marks);
    const at = Math.min(receivedAt, ...losses.map(({ lastAt }) => lastAt));
    if (isNews) news.push({ topic: 'heartbeat', at, notable: true });
    return {
      heartbeat: JSON.stringify(heartbeat),
      heartbeatAt: receivedAt,
      clockSkewMs,
      forwarderStartedAt: place(heartbeat.startedAt),
      forwarderUpgradedAt: previous && previous.version !== heartbeat.version ? place(heartbeat.startedAt) : undefined,
      writes: isNews ? [store.db.insertInto('reports').values({ serverId, at: receivedAt, report })] : [],
      news,
    };
  });
}

function whyUndelivered({ problems, lagBytes, spoolBytes }: Heartbeat, noneArrive: boolean): string[] | undefined {
  const reasons = problems.filter(({ kind }) => kind === 'delivery').map(({ message }) => message);
  // The spool is compressed.
  const isBehind = lagBytes + 8 * spoolBytes >= BEHIND_BYTES || (spoolBytes > 0 && noneArrive);
  if (!isBehind && reasons.length === 0) return undefined;
  return [...reasons, `${formatBytes(lagBytes)} of logs unread and ${formatBytes(spoolBytes)} spooled`];
}

/** 143 is what a process that obeys `docker stop` ends with. */
const CLEAN_EXITS = [null, 0, 143];

/** For a forwarder that only lists its containers. Each heartbeat repeats a start or an exit with the same `ts`. */
function marksOf(
  { name, image, state, health, restarts, oomKilled, exitCode, startedAt, finishedAt }: ContainerInfo,
  previous: Heartbeat | null,
  now: number,
): Omit<LifecycleTable, 'serverId' | 'at' | 'receivedAt'>[] {
  const wasUnhealthy = previous?.containers?.find((before) => before.name === name)?.health === 'unhealthy';
  // Docker forgets the exit code at the next start, but counts only the restarts that follow a crash.
  const hasCrashed =
    state === 'running' ? restarts > 0 : state === 'restarting' || oomKilled || !CLEAN_EXITS.includes(exitCode);
  const marks: [LifecycleTable['kind'], number | null | false][] = [
    ['start', startedAt],
    ['oom-kill', oomKilled && (finishedAt ?? startedAt)],
    [hasCrashed ? 'crash' : 'stop', (hasCrashed || state !== 'running') && finishedAt],
    [wasUnhealthy ? 'healthy' : 'unhealthy', wasUnhealthy !== (health === 'unhealthy') && state === 'running' && now],
  ];
  const source = `container:${name}`;
  return marks.flatMap(([kind, ts]) =>
    ts
      ? {
          ts,
          kind,
          source,
          subject: source,
          detail: image,
          version: kind === 'start' ? image : null,
          exitCode: kind === 'crash' && exitCode ? exitCode | 0 : null,
        }
      : [],
  );
}
