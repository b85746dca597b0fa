import { randomBytes } from 'node:crypto';
import { UserError } from '../../common/errors.js';
import { MINUTE_MS } from '../../common/time.js';
import type { ActionOrder, ActionPoll } from '../../protocol/actions.js';
import type { BackendContext } from '../context.js';
import type { Action } from '../store/action-table.js';
import { insertAction, listActions, readOpenActions, saveReport, updateAction } from '../store/actions.js';
import { commitArrival, type News } from '../store/ingest/arrival.js';
import { withServer } from '../store/server-lock.js';
import type { TokenInfo } from '../store/tokens.js';
import { describeState } from './view.js';

// The life of an action: a model proposes, an admin decides, and one forwarder process takes it and reports.
// Every step runs under the server's lock, so replicas agree.

const PROPOSAL_TTL_MS = 15 * MINUTE_MS;
const APPROVAL_TTL_MS = 2 * MINUTE_MS;
/** A forwarder reports each second on what it is running. After this long without, the outcome is unknown. */
const REPORT_TIMEOUT_MS = 30_000;
/** The most proposals that may wait for one server. */
const MAX_PENDING = 5;

type Proposal = Pick<Action, 'serverId' | 'container' | 'source' | 'action' | 'reason'>;

function nameOf({ name, id, expiresAt, approvedBy }: TokenInfo): string {
  // A chat run's token is revoked when the run ends, so its id would be useless. Its name says whose chat it was.
  if (expiresAt && !approvedBy) return name;
  return name ? `${name} (token ${id})` : `token ${id}`;
}

/** If the same action on the same container is already open, returns that one unchanged. */
export async function proposeAction(context: BackendContext, proposal: Proposal, caller: TokenInfo): Promise<Action> {
  const result = await withServer(context.store, proposal.serverId, context.now, async (store, _, now) => {
    const open = await readOpenActions(store, proposal.serverId, now);
    const same = open.find(({ container, action }) => container === proposal.container && action === proposal.action);
    if (same || open.filter(({ state }) => state === 'pending').length >= MAX_PENDING) return same;
    const action: Action = {
      ...proposal,
      id: randomBytes(5).toString('hex'),
      state: 'pending',
      expiresAt: now + PROPOSAL_TTL_MS,
      proposedBy: nameOf(caller),
      proposedAt: now,
      decidedBy: null,
      decidedAt: null,
      runnerId: null,
      startedAt: null,
      finishedAt: null,
      message: null,
    };
    await insertAction(store, action);
    return action;
  });
  if (result) return result;
  throw new UserError(
    `${MAX_PENDING} proposals for this server are already waiting. An admin can decide them at ${context.publicUrl()}/#/actions`,
  );
}

/** Returns the reason if the decision is refused. An approval can be withdrawn until the forwarder takes it. */
export function decideAction(
  context: BackendContext,
  { id, serverId }: Action,
  decision: 'approved' | 'denied',
  admin: TokenInfo,
): Promise<string | undefined> {
  return withServer(context.store, serverId, context.now, async (store, _, now) => {
    const [action] = await listActions(store, { id, limit: 1 }, now);
    if (!action) return 'This proposal has been deleted.';
    if (action.state !== 'pending' && !(action.state === 'approved' && decision === 'denied'))
      return `This action is no longer waiting for a decision. ${describeState(action)}.`;
    const isBusy = (await readOpenActions(store, serverId, now)).some(
      ({ container, state }) => container === action.container && state !== 'pending',
    );
    if (isBusy && decision === 'approved')
      return 'Another action on this container is under way. Approve this one when that has ended.';
    const expiresAt = now + APPROVAL_TTL_MS;
    await updateAction(store, id, { state: decision, decidedBy: nameOf(admin), decidedAt: now, expiresAt });
    return undefined;
  });
}

/**
 * Stores a forwarder's reports, and returns what it is to run. An order is tied to its runner before it is sent, and
 * repeated to that runner alone: a lost reply delays it, and a crash loses it, but nothing runs it twice.
 */
export async function answerPoll(
  context: BackendContext,
  serverId: number,
  { runnerId, reports }: ActionPoll,
): Promise<ActionOrder[]> {
  const now = context.now();
  const isOrder = (action: Action): boolean =>
    action.state === 'approved' ||
    (action.state === 'running' && action.runnerId === runnerId && !reports.some(({ id }) => id === action.id));
  // Nearly every poll ends here, with no write.
  if (reports.length === 0 && !(await readOpenActions(context.store, serverId, now)).some(isOrder)) return [];

  let ordered: Action[] = [];
  await commitArrival(context.store, { serverId, receivedAt: now }, async (store) => {
    const expiresAt = now + REPORT_TIMEOUT_MS;
    const news: News[] = [];
    for (const report of reports) {
      const startedAt = await saveReport(store, { serverId, runnerId }, report, { now, expiresAt });
      if (startedAt !== undefined) news.push({ topic: 'actions', at: startedAt, notable: true });
    }
    ordered = (await readOpenActions(store, serverId, now)).filter(isOrder);
    for (const { id } of ordered.filter(({ state }) => state === 'approved')) {
      await updateAction(store, id, { state: 'running', runnerId, startedAt: now, expiresAt });
      news.push({ topic: 'actions', at: now, notable: true });
    }
    return { news };
  });
  return ordered.map(({ id, container, action, expiresAt, decidedAt }) => ({
    id,
    container,
    action,
    expiresInMs: Math.min(expiresAt - now, (decidedAt ?? 0) + APPROVAL_TTL_MS - now, REPORT_TIMEOUT_MS),
  }));
}
