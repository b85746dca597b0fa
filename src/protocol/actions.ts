// What a forwarder and the backend say on /api/servers/{name}/ingest/actions.

export const CONTAINER_ACTIONS = ['start', 'stop', 'restart'] as const;
export type ContainerAction = (typeof CONTAINER_ACTIONS)[number];

/** An entry of `docker.allowActions`. It has no `!`, which would allow every other container. */
export const ALLOWED_GLOB: RegExp = /^[\w.*?-]{1,100}$/;

export interface ActionReport {
  id: string;
  /** `unknown` means that Docker was asked, and gave no answer. */
  state: 'running' | 'succeeded' | 'failed' | 'unknown';
  /** Why it failed, or that there was nothing to do. */
  message?: string;
  /** How long it ran. Sent with the outcome, since the report itself may be delayed. */
  tookMs?: number;
}

export interface ActionPoll {
  /** Random, and new at each start. An action is only ever given to one runner, so a crash cannot repeat it. */
  runnerId: string;
  /** Each is repeated until a reply acknowledges its outcome. */
  reports: ActionReport[];
}

export interface ActionOrder {
  id: string;
  /** Its exact name. */
  container: string;
  action: ContainerAction;
  /** Counted from the sending of the poll, so that it needs no shared clock. */
  expiresInMs: number;
}
