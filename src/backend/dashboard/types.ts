// What the dashboard's own routes answer. The browser imports this file too.
import type { Series } from '../../common/series.js';
import type { MetricScope } from '../../protocol/wire.js';
import type { ContainerReport } from '../api-types.js';
import type { ChartedGroup, Diagnosis, Fleet, ServerStatus } from '../diagnosis/types.js';

export interface Session {
  tokenId: string;
  admin: boolean;
  chat: boolean;
  mcpUrl: string;
}

export interface ServerList extends Fleet<ServerSummary> {
  /** The backend's clock. */
  now: number;
}

export interface ServerOverview {
  now: number;
  /** With only its top-ranked groups and incidents. */
  diagnosis: Omit<Diagnosis, 'groups'> & { groups: ChartedGroup[] };
  groupCount: number;
  incidentCount: number;
  charts: ServerCharts;
  containers: ContainerReport | null;
}

/** All on one time axis. CPU, memory and disks are percentages. */
export interface ServerCharts {
  usage: { scope: MetricScope; cpu: Series; memory: Series; memoryBytes: Series }[];
  disks: { mount: string; used: Series }[];
  /** `up` is the share of checks that passed, from 0 to 1. */
  probes: { name: string; up: Series; latencyMs: Series }[];
  /** Events per minute. */
  logs: { total: Series; warnings: Series; errors: Series };
}

/** A server's status, with sparklines of its last hour. */
export interface ServerSummary extends ServerStatus {
  /** The worst probe's share of passed checks, from 0 to 1. */
  health: Series;
  /** Percentages of the app's own scope when it has one, else the host's. */
  cpu: Series;
  memory: Series;
  errorsPerMinute: Series;
  /** How many there were in the hour. */
  errors: number;
}
