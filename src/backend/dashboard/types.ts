// What the dashboard's own routes answer. The browser imports this file too.
import type { ContainerReport, Diagnosis, Fleet, ServerCharts, ServerSummary } from '../diagnosis/types.js';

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
  /** With its most telling groups and incidents only. */
  diagnosis: Diagnosis;
  groupCount: number;
  incidentCount: number;
  charts: ServerCharts;
  containers: ContainerReport | null;
}
