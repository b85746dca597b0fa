import type { Generated } from 'kysely';

export interface AlertTables {
  /** `thresholds` is the JSON of those that differ from the defaults. */
  alertSettings: { serverId: number; thresholds: string };
  /** `fingerprint` is a group's id, an incident's id or `all`. `incidentKey` extends a mute to the incident's like. */
  alertMutes: { serverId: number; fingerprint: string; until: number | null; incidentKey?: string | null };
  incidents: {
    id: Generated<number>;
    serverId: number;
    kind: string;
    subject: string;
    severity: string;
    start: number;
    end: number | null;
    count: number | null;
    alert: string | null;
    alertAt: number | null;
    outageId: number | null;
    /** JSON of the fields that no query selects by. */
    detail: string;
  };
  /** Incidents that are alerted as one. `told` is JSON of what has been said about it. */
  outages: { id: Generated<number>; serverId: number; dueAt: number | null; endedAt: number | null; told: string };
}
