import { isDeepStrictEqual } from 'node:util';
import type { Insertable, Selectable } from 'kysely';
import type { TimeRange } from '../../common/time.js';
import type { Incident } from '../incidents/incident.js';
import type { Database } from './schema.js';
import { chunks, selectRows } from './sql-helpers.js';
import type { Store } from './store.js';

type IncidentRow = Selectable<Database['incidents']>;
type NewIncident = Omit<Incident, 'id'>;

/** What no query selects by is stored as JSON, which writes an infinite `dueAt` as null. */
const DETAIL = [
  'source',
  'role',
  'lastAt',
  'worsenedAt',
  'summary',
  'evidence',
  'noAlert',
  'recovery',
  'dueAt',
  'memo',
];

function toRow(incident: NewIncident): Insertable<Database['incidents']> {
  const { serverId, kind, subject, severity, start, end, count = null, alert, alertAt, outageId } = incident;
  const detail = JSON.stringify(Object.fromEntries(DETAIL.map((name) => [name, incident[name as keyof NewIncident]])));
  return { serverId, kind, subject, severity, start, end, count, alert, alertAt, outageId, detail };
}

function toIncident({ detail, count, ...row }: IncidentRow): Incident {
  const incident: Incident = Object.assign(JSON.parse(detail), row);
  if (count !== null) incident.count = count;
  if (incident.dueAt === null) incident.dueAt = Infinity;
  return incident;
}

/** `rest` follows the word `where`. */
export async function selectIncidents(store: Store, rest: string, ...parameters: unknown[]): Promise<Incident[]> {
  return (await selectRows<IncidentRow>(store, `select * from incidents where ${rest}`, parameters)).map(toIncident);
}

/** A server's incidents that are open, or ended at `since` or later. Oldest first. */
export function readIncidents(store: Store, serverId: number, since: number): Promise<Incident[]> {
  const ended = 'select * from incidents where server_id = ? and "end" >= ?';
  const rest = `server_id = ? and "end" is null union all ${ended} order by start, id`;
  return selectIncidents(store, rest, serverId, serverId, since);
}

const MAX_ROWS = 20_000;

/** Those that overlap the range, of one server or of all. Of too many, the latest and those that count. */
export async function readOverlapping(
  store: Store,
  { since, until }: TimeRange,
  { serverId, counting = false }: { serverId?: number; counting?: boolean },
): Promise<Incident[]> {
  const rest = `server_id in (${serverId ? '?' : 'select id from servers'}) and ("end" is null or "end" >= ?) and start <= ?
    ${counting ? "and severity <> 'info'" : ''} order by severity = 'info', start desc limit ${MAX_ROWS}`;
  const incidents = await selectIncidents(store, rest, ...(serverId ? [serverId] : []), since, until);
  return incidents.sort((a, b) => a.start - b.start || a.id - b.id);
}

/** What ended in the range and bears on these groups: their own incidents, silences, and errors with few occurrences. */
export function readGroupsPast(
  store: Store,
  serverId: number,
  range: TimeRange,
  ids: string[],
  fewerThan: number,
): Promise<Incident[]> {
  const rest = `server_id = ? and "end" between ? and ?
    and (subject in (?) or kind = 'silent' or (kind = 'errors' and count < ?))
    order by "end" desc limit ${MAX_ROWS / 10}`;
  return selectIncidents(store, rest, serverId, range.since, range.until, ids, fewerThan);
}

export async function findIncident(store: Store, serverId: number, id: number): Promise<Incident | undefined> {
  return (await selectIncidents(store, 'server_id = ? and id = ?', serverId, id))[0];
}

export async function insertIncidents({ db }: Store, incidents: NewIncident[]): Promise<Incident[]> {
  const stored: Incident[] = [];
  for (const chunk of chunks(incidents.toSorted((a, b) => a.start - b.start))) {
    const rows = await db.insertInto('incidents').values(chunk.map(toRow)).returningAll().execute();
    stored.push(...rows.map(toIncident));
  }
  return stored;
}

export async function updateIncident({ db }: Store, old: Incident, incident: NewIncident): Promise<Incident> {
  const row = toRow(incident);
  if (!isDeepStrictEqual(row, toRow(old)))
    await db.updateTable('incidents').set(row).where('id', '=', old.id).execute();
  return { ...incident, id: old.id };
}

export async function deleteIncidents({ db }: Store, incidents: Incident[]): Promise<void> {
  for (const ids of chunks(incidents.map(({ id }) => id)))
    await db.deleteFrom('incidents').where('id', 'in', ids).execute();
}
