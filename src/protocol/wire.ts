// What a forwarder posts to /api/servers/{name}/ingest/{route}. Times are epoch milliseconds.

export type IngestRoute = 'logs' | 'metrics' | 'health' | 'heartbeat';

export const TOKEN_HEADER = 'x-mcp-token';
export const WEBHOOK_HEADER = 'x-discord-webhook-url';
/** The sender's clock as it sends the request, in epoch milliseconds. It makes the correction of a skew exact. */
export const CLOCK_HEADER = 'x-forwarder-time';
/** Comes with the answer to `logs`. The sender repeats the latest on each request, which reveals a restored database. */
export const RECEIPT_HEADER = 'x-receipt';

/** In rising order of severity. */
export const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'] as const;
export type Level = (typeof LEVELS)[number];

export const LIFECYCLE_KINDS = ['start', 'stop', 'crash', 'oom-kill', 'gave-up', 'unhealthy', 'healthy'] as const;
export type LifecycleKind = (typeof LIFECYCLE_KINDS)[number];

/** What Docker or systemd says happened to a service. `stop` is a clean one; `gave-up` means no more restarts. */
export interface LifecycleFact {
  kind: LifecycleKind;
  exitCode?: number;
  /** On a start: the image or release. One that differs from the last is a deploy. */
  version?: string;
}

export interface LogEvent {
  ts: number;
  level: Level;
  /** The whole record: its first line, with time and level, and its stack trace. */
  message: string;
  eventId?: string;
  source?: string;
  /** About the service that `source` names. It travels in a log event so that it is spooled during an outage. */
  lifecycle?: LifecycleFact;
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

/** A process or container that uses the machine. */
export interface Consumer {
  name: string;
  /** 0 to 1: for a container with a CPU limit, of that limit; otherwise of the whole machine. */
  cpuUsage: number | null;
  memoryUsed: number;
  /** A container's own limit, if it has one. */
  memoryMax?: number;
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
    /** The top few by CPU and by memory. Not in every sample. */
    processes?: Consumer[];
    containers?: Consumer[];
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
  /** Only for an HTTPS probe. */
  certificateExpiresAt?: number;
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
  /** The total size of those losses whose size is known. */
  bytes: number;
  lastAt: number;
}

export interface ContainerInfo {
  name: string;
  /** The `source` of its events. */
  source?: string;
  /** Its compose service, unless `docker compose run` made it. */
  service?: string;
  /** Whether the forwarder would act on it. `own` is the forwarder's own container, and absence means no. */
  actions?: 'allowed' | 'own';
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
  /** How many files, containers and journals are being followed. */
  files: number;
  /** Bytes written to those files and not yet read. */
  lagBytes: number;
  spoolBytes: number;
  losses: Loss[];
  problems: Problem[];
  /** Absent unless a Docker socket is configured. */
  containers?: ContainerInfo[];
  /** The containers' starts and exits arrive as events, so `containers` is only their present state. */
  sendsLifecycle?: boolean;
  /** The config's `docker.allowActions`. */
  allowActions?: string[];
}
