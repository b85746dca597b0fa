import type { ActionReport } from '../../protocol/actions.js';
import type { Action, ActionState } from './action-table.js';
import type { Store } from './store.js';

/** Of a server's proposals that were never approved. The approved ones are a record, and stay. */
const MAX_UNAPPROVED = 200;

/** What each state becomes at `expiresAt`. Nothing has to run for that. */
const LAPSES: Partial<Record<ActionState, ActionState>> = {
  pending: 'expired',
  approved: 'expired',
  running: 'unknown',
};

/** Two replicas' clocks differ by less. */
const CLOCK_SLACK_MS = 30_000;

export type NamedAction = Action & { serverName: string };

function asOf<Row extends Action>(row: Row, now: number): Row {
  // A clock that is set back must not lengthen an approval.
  const hasLapsed = now >= row.expiresAt || now < (row.decidedAt ?? row.proposedAt) - CLOCK_SLACK_MS;
  return hasLapsed ? { ...row, state: LAPSES[row.state] ?? row.state } : row;
}

export interface ActionFilter {
  id?: string;
  serverId?: number;
  limit: number;
}

/** Newest first. */
export async function listActions(
  { db }: Store,
  { id, serverId, limit }: ActionFilter,
  now: number,
): Promise<NamedAction[]> {
  let query = db
    .selectFrom('actions')
    .innerJoin('servers', 'servers.id', 'actions.serverId')
    .selectAll('actions')
    .select('servers.name as serverName');
  if (id !== undefined) query = query.where('actions.id', '=', id);
  if (serverId !== undefined) query = query.where('serverId', '=', serverId);
  const rows = await query.orderBy('proposedAt', 'desc').orderBy('actions.id').limit(limit).execute();
  return rows.map((row) => asOf(row, now));
}

/** Those that are pending, approved or running. */
export async function readOpenActions({ db }: Store, serverId: number, now: number): Promise<Action[]> {
  const own = db.selectFrom('actions').selectAll().where('serverId', '=', serverId);
  const rows = await own.where('expiresAt', '>', now).execute();
  return rows.map((row) => asOf(row, now)).filter(({ state }) => state in LAPSES);
}

/** Those that a forwarder took, and that had not ended before `since`. */
export async function readStartedActions(
  { db }: Store,
  serverId: number,
  since: number,
  now: number,
): Promise<Action[]> {
  const own = db.selectFrom('actions').selectAll().where('serverId', '=', serverId);
  const rows = await own.where('expiresAt', '>=', since).where('startedAt', '<=', now).execute();
  return rows.map((row) => asOf(row, now));
}

export async function insertAction({ db }: Store, action: Action): Promise<void> {
  await db.insertInto('actions').values(action).execute();
  const unapproved = db
    .selectFrom('actions')
    .select('id')
    .where('serverId', '=', action.serverId)
    .where('state', 'in', ['pending', 'denied']);
  const newest = unapproved.orderBy('proposedAt', 'desc').limit(MAX_UNAPPROVED);
  await db
    .deleteFrom('actions')
    .where('id', 'in', unapproved.where('id', 'not in', newest))
    .execute();
}

export async function updateAction({ db }: Store, id: string, changes: Partial<Action>): Promise<void> {
  await db.updateTable('actions').set(changes).where('id', '=', id).execute();
}

/** Takes a report only from the runner that has the action, and however late. Returns when the action started. */
export async function saveReport(
  store: Store,
  { serverId, runnerId }: { serverId: number; runnerId: string },
  { id, state, message, tookMs = 0 }: ActionReport,
  { now, expiresAt }: { now: number; expiresAt: number },
): Promise<number | undefined> {
  const { startedAt = null } =
    (await store.db
      .selectFrom('actions')
      .select('startedAt')
      .where((eb) => eb.and({ id, serverId, runnerId, state: 'running' }))
      .executeTakeFirst()) ?? {};
  if (startedAt === null) return undefined;
  const finishedAt = state === 'running' ? null : Math.min(startedAt + tookMs, Math.max(now, startedAt));
  await updateAction(store, id, { state, message, finishedAt, expiresAt });
  return startedAt;
}
