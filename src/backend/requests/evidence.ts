import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Window } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import type { IncidentKind } from '../incidents/rules.js';
import { earliestChange, type Period, readCounts } from '../store/requests/read-counts.js';
import type { CountKind } from '../store/requests/rows.js';
import type { Store } from '../store/store.js';
import { type SourceHistory, toHistories } from './history.js';

/** On a quiet route, an episode takes this long to gather its requests. */
const LOOK_BACK_MS = 10 * MINUTE_MS;
/** What is usual comes from this many minutes before that, and from the hours of the day before them. */
const RECENT_MS = 30 * MINUTE_MS;

export const KINDS: Record<CountKind, IncidentKind[]> = {
  requests: ['failing-requests', 'slow-requests', 'refused-requests', 'traffic-stopped'],
  statements: ['slow-statements', 'lock-waits'],
};

const JUDGED_BY_USUAL: string[] = ['slow-requests', 'refused-requests', 'slow-statements'] satisfies IncidentKind[];

export interface JudgedHistory extends SourceHistory {
  /** The first minute to judge. Earlier steps show what is usual, and stored incidents from before it stand. */
  from: number;
}

/** What the detectors of requests and of statements read. */
export async function readHistories(store: Store, window: Window, kind: CountKind): Promise<JudgedHistory[]> {
  const { server, incidents, until } = window;
  const own = incidents.filter(
    (incident) => KINDS[kind].includes(incident.kind as IncidentKind) && overlaps(incident, window.since),
  );
  const read = (since: number, before: number, spanMs: number): Promise<Period[]> =>
    readCounts(store, { serverId: server.id, kind, since, until: before, spanMs });

  const since = await narrow(store, window, kind, own);
  const from = floorTo(since, MINUTE_MS) - LOOK_BACK_MS;
  const recent = from - RECENT_MS;
  const periods = await read(recent, until + 1, MINUTE_MS);
  // What is usual lies before an incident that was judged by it. After a day, the change is the new usual.
  const changes = own.filter(
    (incident) =>
      JUDGED_BY_USUAL.includes(incident.kind) && overlaps(incident, since) && incident.start > since - DAY_MS,
  );
  const usualUntil = Math.min(until, ...changes.map(({ start }) => start));
  const early = Math.min(recent, floorTo(usualUntil, MINUTE_MS) - RECENT_MS);
  const hour = floorTo(early, HOUR_MS);
  const past =
    periods.length > 0
      ? [...(await read(hour - DAY_MS, hour, HOUR_MS)), ...(await read(early, Math.min(usualUntil, recent), MINUTE_MS))]
      : [];

  const histories = new Map(toHistories([...past, ...periods]).map(({ source, routes }) => [source, routes]));
  // A source that has logged nothing lately may still have an incident to carry on.
  for (const { subject } of own) histories.set(subject, histories.get(subject) ?? []);
  return [...histories].map(([source, routes]) => ({ source, routes, from }));
}

/** Any line with an old date widens the window, which must not mean reading a week of minutes that have not changed. */
async function narrow(store: Store, { server, since }: Window, kind: CountKind, own: Detection[]): Promise<number> {
  const sweptAt = (server.sweptAt ?? since) - MINUTE_MS;
  if (since >= sweptAt) return since;
  const changedAt = await earliestChange(store, server.id, kind, sweptAt);
  const open = own.filter(({ end }) => end === null);
  return Math.max(since, Math.min(sweptAt, changedAt, ...open.map(({ lastAt }) => lastAt)));
}

export function knownIncidents({ incidents }: Window, kind: IncidentKind, source: string): Detection[] {
  return incidents.filter((incident) => incident.kind === kind && incident.subject === source);
}

export const sourceLine = (source: string): string[] => (source ? [`source: ${source}`] : []);
