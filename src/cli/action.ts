import { setTimeout as sleep } from 'node:timers/promises';
import { type ActionView, describeState, isOpen } from '../backend/actions/view.js';
import { UserError } from '../common/errors.js';
import { formatAgo } from '../common/format.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine, printTable } from './output.js';

const POLL_MS = 500;

export async function listActionsCommand(options: ClientOptions): Promise<void> {
  const { actions } = await callBackend<{ actions: ActionView[] }>(options, 'GET', '/api/actions');
  if (actions.length === 0) return printLine('No action has been proposed. A model does that with control_container.');
  printTable([
    ['ID', 'STATE', 'SERVER', 'ACTION', 'PROPOSED', 'DECIDED BY', 'REASON'],
    ...actions.map(({ id, state, serverName, action, container, proposedAt, proposedBy, decidedBy, reason }) => [
      ...[id, state, serverName, `${action} ${container}`],
      ...[`${formatAgo(proposedAt)} by ${proposedBy}`, decidedBy ?? '-', reason],
    ]),
  ]);
}

/** Waits for the outcome of an approval, and fails unless that is success. */
export async function decideActionCommand(
  id: string,
  decision: 'approve' | 'deny',
  options: ClientOptions,
): Promise<void> {
  const path = `/api/actions/${encodeURIComponent(id)}`;
  let action = await callBackend<ActionView>(options, 'POST', `${path}/${decision}`);
  const what = `${action.action} ${action.container} on ${action.serverName}, proposed by ${action.proposedBy}`;
  if (decision === 'deny') return printLine(`Denied: ${what}.`);
  printLine(`Approved: ${what}. Waiting for the forwarder.`);
  while (isOpen(action)) {
    await sleep(POLL_MS);
    action = await callBackend<ActionView>(options, 'GET', path);
  }
  const outcome = `${describeState(action)}${action.message ? `: ${action.message}` : ''}.`;
  if (action.state !== 'succeeded') throw new UserError(outcome);
  printLine(outcome);
}
