import { isDeepStrictEqual } from 'node:util';
import { type Insertable, type Selectable, sql } from 'kysely';
import type { TimeRange } from '../../common/time.js';
import type { Incident } from '../incidents/incident.js';
import type { Database } from './schema.js';
import { chunks, rawQuery } from './sql-helpers.js';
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

export function toIncident({ detail, count, ...row }: IncidentRow): Incident {
  const incident: Incident = Object.assign(JSON.parse(detail), row);
  if (count !== null) incident.count = count;
  if (incident.dueAt === null) incident.dueAt = Infinity;
  return incident;
}

/** A server's incidents that are open, or ended at `since` or later. Oldest first. */
export async function readIncidents(store: Store, serverId: number, since: number): Promise<Incident[]> {
  const own = 'select * from incidents where server_id = ? and "end"';
  const query = rawQuery(store, `${own} is null union all ${own} >= ? order by start, id`, [serverId, serverId, since]);
  return (await store.db.executeQuery<IncidentRow>(query)).rows.map(toIncident);
}

const MAX_ROWS = 20_000;

/** Those that overlap the range, of one server or of all. Of too many, the latest and those that count. */
export async function readOverlapping(
  { db }: Store,
  { since, until }: TimeRange,
  { serverId, counting = false }: { serverId?: number; counting?: boolean },
): Promise<Incident[]> {
  const rows = await db
    .selectFrom('incidents')
    .selectAll()
    .where('serverId', 'in', serverId === undefined ? db.selectFrom('servers').select('id') : [serverId])
    .where((eb) => eb('end', 'is', null).or('end', '>=', since))
    .where('start', '<=', until)
    .$if(counting, (query) => query.where('severity', '<>', 'info'))
    .orderBy((eb) => eb('severity', '=', 'info'))
    .orderBy('start', 'desc')
    .limit(MAX_ROWS)
    .execute();
  return rows.map(toIncident).sort((a, b) => a.start - b.start || a.id - b.id);
}

/** What ended in the range and bears on these groups: their own incidents, silences, and errors with few occurrences. */
export async function readGroupsPast(
  { db }: Store,
  serverId: number,
  { since, until }: TimeRange,
  groups: string[],
  fewerThan: number,
): Promise<Incident[]> {
  const isRare = sql<boolean>`(kind = 'errors' and count < ${fewerThan})`;
  const rows = await db
    .selectFrom('incidents')
    .selectAll()
    .where('serverId', '=', serverId)
    .where((eb) => eb.between('end', since, until))
    .where((eb) => eb('subject', 'in', groups).or('kind', '=', 'silent').or(isRare))
    .orderBy('end', 'desc')
    .limit(MAX_ROWS / 10)
    .execute();
  return rows.map(toIncident);
}

export async function findIncident({ db }: Store, serverId: number, id: number): Promise<Incident | undefined> {
  const row = await db.selectFrom('incidents').selectAll().where('id', '=', id).executeTakeFirst();
  return row?.serverId === serverId ? toIncident(row) : undefined;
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
