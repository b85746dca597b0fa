// What a forwarder posts to /api/servers/{name}/ingest/{route}. Times are epoch milliseconds.

export type IngestRoute = 'logs' | 'metrics' | 'health' | 'heartbeat';

export const TOKEN_HEADER = 'x-mcp-token';
export const WEBHOOK_HEADER = 'x-discord-webhook-url';

/** In rising order of severity. */
export const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'] as const;
export type Level = (typeof LEVELS)[number];

export interface LogEvent {
  ts: number;
  level: Level;
  /** The whole record: its first line, with time and level, and its stack trace. */
  message: string;
  eventId?: string;
  source?: string;
}

export const METRIC_SCOPES = ['host', 'container', 'jvm'] as const;
export type MetricScope = (typeof METRIC_SCOPES)[number];

export interface Usage {
  /** 0 to 1; null when it could not be read. */
  cpuUsage: number | null;
  memoryUsed: number;
  /** Null or negative when unknown. */
  memoryMax: number | null;
  /** 0 to 100; null when the maximum is unknown. */
  memoryPercent: number | null;
}

export interface DiskUsage {
  mount: string;
  usedBytes: number;
  /** Used plus what an ordinary user can still write, as `df` counts it. */
  totalBytes: number;
}

export interface MetricSample {
  serverName: string;
  ts: number;
  type: 'METRIC';
  eventId: string;
  data: Usage & {
    /** Whose figures these are. */
    scope?: MetricScope;
    /** The machine's figures, when `scope` is something else. */
    host?: Usage;
    disks?: DiskUsage[];
  };
}

export const HEALTH_STATUSES = ['UP', 'DOWN', 'OUT_OF_SERVICE', 'UNKNOWN'] as const;
export type HealthStatus = (typeof HEALTH_STATUSES)[number];

export interface HealthCheck {
  ts: number;
  status: HealthStatus;
  latencyMs: number;
  /** 0 with no reply. */
  httpStatus: number;
  message: string;
  eventId: string;
  name?: string;
  /** How often this probe runs, which decides when it is stale. */
  intervalMs?: number;
  /** Failed within the probe's `startPeriod`, so it pages nobody. */
  starting?: boolean;
}

/** Something that keeps evidence from being collected, for as long as it lasts. */
export interface Problem {
  kind: 'logs' | 'metrics' | 'containers' | 'state' | 'delivery';
  /** The path, glob or URL concerned. */
  source: string;
  /** The cause and the fix. */
  message: string;
}

/** A counter that only grows. */
export interface Loss {
  reason: string;
  count: number;
  /** Of those losses whose size is known. */
  bytes: number;
  lastAt: number;
}

export interface ContainerInfo {
  name: string;
  image: string;
  state: string;
  health: string | null;
  restarts: number;
  oomKilled: boolean;
  exitCode: number | null;
  startedAt: number | null;
  finishedAt: number | null;
}

export interface Heartbeat {
  /** The forwarder's clock at the moment of sending, which shows skew. */
  ts: number;
  version: string;
  startedAt: number;
  /** How many log files are being followed. */
  files: number;
  /** Bytes written to those files and not yet read. */
  lagBytes: number;
  spoolBytes: number;
  losses: Loss[];
  problems: Problem[];
  /** Absent unless a Docker socket is configured. */
  containers?: ContainerInfo[];
}
