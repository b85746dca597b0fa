// What the routes of actions answer, and its wording. The browser and the commands import this file too.
import type { ContainerAction } from '../../protocol/actions.js';
import type { Action, ActionState } from '../store/action-table.js';

export type ActionView = Omit<Action, 'serverId' | 'source' | 'runnerId' | 'expiresAt'> & {
  serverName: string;
  /** Null unless it waits for an admin or for the forwarder. */
  expiresAt: number | null;
};

export const PAST_TENSE: Record<ContainerAction, string> = { start: 'started', stop: 'stopped', restart: 'restarted' };

export function isOpen({ state }: Pick<Action, 'state'>): boolean {
  return state === 'pending' || state === 'approved' || state === 'running';
}

/** In our own words, with no text from the server. */
export function describeState({ state, action, decidedAt }: Pick<Action, 'state' | 'action' | 'decidedAt'>): string {
  const words: Record<ActionState, string> = {
    pending: 'Nothing happens until an admin approves it',
    denied: 'It was denied, and nothing was done',
    approved: 'It is approved, and waits for the forwarder',
    expired: `${decidedAt ? 'The forwarder did not ask for it' : 'Nobody approved it'} in time, and nothing was done`,
    running: 'The forwarder is running it',
    succeeded: `The container was ${PAST_TENSE[action]}`,
    failed: `The container could not be ${PAST_TENSE[action]}`,
    unknown: "It may or may not have run, and will not be tried again: check the container's state",
  };
  return words[state];
}
