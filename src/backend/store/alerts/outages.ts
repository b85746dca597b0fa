import { sql } from 'kysely';
import { groupBy } from '../../../common/group-by.js';
import type { Incident } from '../../incidents/incident.js';
import { toIncident } from '../incidents.js';
import type { Server } from '../schema.js';
import { lockServer } from '../server-lock.js';
import { chunks } from '../sql-helpers.js';
import type { Db, Store } from '../store.js';

/** The last message sent about an outage. */
export interface LastMessage {
  /** The incident that the last message led with, as it was then. It may since have been deleted. */
  lead: Incident;
  at: number;
  repeats: number;
  /** How often the same thing had ended shortly before. */
  relapses: number;
}

/** Incidents that are alerted as one. */
export interface Outage {
  id: number;
  /** When it next needs a look. */
  dueAt: number | null;
  endedAt: number | null;
  told: LastMessage;
  members: Incident[];
}

const ALERT_LOCK = 0x5d0c_0002;

/** The servers with an incident for the alerts to look at, and whether any outage needs a look. */
export async function readDue(db: Db, now: number): Promise<{ serverIds: number[]; outages: boolean }> {
  const flagged = await db.selectFrom('incidents').select('serverId').distinct().where('alertAt', '<=', now).execute();
  const outage = await db.selectFrom('outages').select('id').where('dueAt', '<=', now).limit(1).executeTakeFirst();
  return { serverIds: flagged.map(({ serverId }) => serverId), outages: outage !== undefined };
}

const SERVER = ['id', 'name', 'webhook', 'alertsFrom', 'heartbeat', 'contactSince', 'lastLogAt'] as const;

export type AlertedServer = Pick<Server, (typeof SERVER)[number]>;

export function readAlertedServers(db: Db): Promise<AlertedServer[]> {
  return db.selectFrom('servers').select(SERVER).execute();
}

/** Runs `decide` on one replica at a time, while no detector changes these servers' incidents. */
export function withAlertLock<T>(
  { db, dialect }: Store,
  serverIds: number[],
  decide: (store: Store) => Promise<T>,
): Promise<T> {
  return db.transaction().execute(async (transaction) => {
    const store = { db: transaction, dialect };
    if (dialect === 'postgres') {
      await sql`select pg_advisory_xact_lock(${ALERT_LOCK})`.execute(transaction);
      for (const id of serverIds.toSorted((a, b) => a - b)) await lockServer(store, id);
    }
    return decide(store);
  });
}

export async function readFlagged(db: Db, serverIds: number[]): Promise<Incident[]> {
  const flagged = db.selectFrom('incidents').selectAll().where('alertAt', 'is not', null);
  return (await flagged.where('serverId', 'in', [0, ...serverIds]).execute()).map(toIncident);
}

/** Of all servers: stops and container actions that are under way or ended after `since`. */
export async function readStops(db: Db, since: number): Promise<Incident[]> {
  const recent = db
    .selectFrom('incidents')
    .selectAll()
    .where((eb) => eb('end', 'is', null).or('end', '>=', since));
  // Each kind has an index of its own.
  const actions = recent.where('kind', '=', sql.lit('action'));
  return (await recent.where('kind', '=', sql.lit('stopped')).unionAll(actions).execute()).map(toIncident);
}

/** Those that are open, with their members, and those that ended after `since`. */
export async function readOutages({ db, dialect }: Store, since: number): Promise<Outage[]> {
  const rows = await db
    .selectFrom('outages')
    .selectAll()
    .where((eb) => eb('endedAt', 'is', null).or('endedAt', '>=', since))
    .orderBy('id')
    // A detector that wakes one now must not be overwritten.
    .$if(dialect === 'postgres', (query) => query.forUpdate())
    .execute();
  const open = db.selectFrom('outages').select('id').where('endedAt', 'is', null);
  const members = await db.selectFrom('incidents').selectAll().where('outageId', 'in', open).execute();
  const byOutage = groupBy(members.map(toIncident), ({ outageId }) => outageId);
  return rows.map((row) => ({ ...row, told: JSON.parse(row.told), members: byOutage.get(row.id) ?? [] }));
}

/** Returns its id. A new one has 0. */
export async function saveOutage(db: Db, { id, dueAt, endedAt, told }: Outage): Promise<number> {
  const row = { serverId: told.lead.serverId, dueAt, endedAt, told: JSON.stringify(told) };
  if (id === 0) return (await db.insertInto('outages').values(row).returning('id').executeTakeFirstOrThrow()).id;
  await db.updateTable('outages').set(row).where('id', '=', id).execute();
  return id;
}

export async function saveAlertStates(db: Db, incidents: Incident[]): Promise<void> {
  const stateOf = ({ alert, alertAt, outageId }: Incident): string => `${alert} ${alertAt} ${outageId}`;
  for (const alike of groupBy(incidents, stateOf).values()) {
    const [{ alert, alertAt, outageId }] = alike;
    for (const ids of chunks(alike.map(({ id }) => id))) {
      await db.updateTable('incidents').set({ alert, alertAt, outageId }).where('id', 'in', ids).execute();
    }
  }
}

/** Makes the outages of these incidents due. */
export async function wakeOutages(db: Db, incidents: Pick<Incident, 'outageId'>[], now: number): Promise<void> {
  const ids = [...new Set(incidents.flatMap(({ outageId }) => outageId ?? []))];
  if (ids.length === 0) return;
  await db.updateTable('outages').set({ dueAt: now }).where('id', 'in', ids).where('endedAt', 'is', null).execute();
}
