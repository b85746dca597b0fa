import { sql } from 'kysely';
import { groupBy } from '../../../common/group-by.js';
import type { Incident } from '../../incidents/incident.js';
import { selectIncidents } from '../incidents.js';
import type { Server } from '../schema.js';
import { lockServer } from '../server-lock.js';
import { chunks, selectRows } from '../sql-helpers.js';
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
export async function readDue(store: Store, now: number): Promise<{ serverIds: number[]; outages: boolean }> {
  const text = 'select distinct server_id as id from incidents where alert_at <= ?';
  const serverIds = (await selectRows<{ id: number }>(store, text, [now])).map(({ id }) => id);
  const outages = await selectRows(store, 'select id from outages where due_at <= ? limit 1', [now]);
  return { serverIds, outages: outages.length > 0 };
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

export function readFlagged(store: Store, serverIds: number[]): Promise<Incident[]> {
  return selectIncidents(store, 'alert_at is not null and server_id in (?)', [0, ...serverIds]);
}

/** Of all servers: stops and container actions that are under way or ended after `since`. Each kind has its own index. */
export function readStops(store: Store, since: number): Promise<Incident[]> {
  const [stops, actions] = ['stopped', 'action'].map((kind) => `kind = '${kind}' and ("end" is null or "end" >= ?)`);
  return selectIncidents(store, `${stops} union all select * from incidents where ${actions}`, since, since);
}

/** Those that are open, with their members, and those that ended after `since`. */
export async function readOutages(store: Store, since: number): Promise<Outage[]> {
  // A detector that wakes one now must not be overwritten.
  const lock = store.dialect === 'postgres' ? 'for update' : '';
  const text = `select * from outages where ended_at is null or ended_at >= ? order by id ${lock}`;
  const rows = await selectRows<Omit<Outage, 'told'> & { told: string }>(store, text, [since]);
  const members = await selectIncidents(store, 'outage_id in (select id from outages where ended_at is null)');
  const byOutage = groupBy(members, ({ outageId }) => outageId);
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
