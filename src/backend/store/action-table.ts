import type { ActionReport, ContainerAction } from '../../protocol/actions.js';

export type ActionState = 'pending' | 'denied' | 'approved' | 'expired' | ActionReport['state'];

export interface Action {
  id: string;
  serverId: number;
  /** Its exact name. */
  container: string;
  /** The `source` of the container's events. */
  source: string | null;
  action: ContainerAction;
  /** Untrusted: a model wrote it. */
  reason: string;
  state: ActionState;
  /** When a pending or approved one expires, or the outcome of a running one becomes unknown. */
  expiresAt: number;
  /** A token's name and id. */
  proposedBy: string;
  proposedAt: number;
  decidedBy: string | null;
  decidedAt: number | null;
  /** The one forwarder process that may run it. */
  runnerId: string | null;
  startedAt: number | null;
  finishedAt: number | null;
  /** Untrusted: from the forwarder, or Docker. */
  message: string | null;
}

export interface ActionTable {
  actions: Action;
}
