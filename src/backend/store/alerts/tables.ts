import type { Generated } from 'kysely';
import type { Flag } from '../schema.js';

export interface AlertTables {
  /** `thresholds` is the JSON of those that differ from the defaults. */
  alertSettings: { serverId: number; thresholds: string };
  alertMutes: { serverId: number; fingerprint: string; until: number | null };
  /** `state` is the JSON of what a server's alerts have said so far. Only the writer who read `version` may replace it. */
  alertStates: { serverId: number; version: number; state: string };
  /** `notice` is JSON. A row outlives its sending by some minutes, to pace a storm. */
  alertOutbox: {
    id: Generated<number>;
    serverId: number;
    notice: string;
    aboutLogs: Flag;
    createdAt: number;
    dueAt: number;
    sentAt: number | null;
  };
}
