import type { IngestRoute, Level } from '../../protocol/wire.js';

// The config as the rest of the forwarder sees it: checked, with defaults filled in and every path absolute.

export const LOG_FORMATS = ['auto', 'text', 'json', 'logfmt', 'docker', 'cri', 'lines'] as const;

/** What every entry under `logs` may set. */
export interface SourceSettings {
  /** The events' `source`, in place of the path, container or unit. */
  name?: string;
  exclude: string[];
  startAt: 'end' | 'beginning';
  format: (typeof LOG_FORMATS)[number];
  minLevel?: Level;
  defaultLevel?: Level;
  /** An IANA name, or an offset such as +09:00. */
  timezone?: string;
  /** The canonical name of an ASCII-compatible encoding. */
  encoding?: string;
  /** An RE2 pattern for the first line of a record. */
  recordStart?: string;
}

export interface LogSource extends SourceSettings {
  /** A file or a glob. */
  path: string;
}

export interface ContainerSource extends SourceSettings {
  /** A glob of container or compose service names. */
  container: string;
}

export interface JournalSource extends SourceSettings {
  /** A glob of unit names or syslog identifiers. */
  journal: string;
  journalDirectory?: string;
}

export interface MaskingConfig {
  emails: boolean;
  /** RE2 patterns, applied beside the built-in rules. */
  patterns: string[];
}

export interface BackendConfig {
  /** For messages; requests go to `routes`. */
  url: string;
  routes: Record<IngestRoute, string>;
  token: string;
  /** Where `token` came from, when it is a file that may change. */
  tokenFile?: string;
  /** PEM certificates to trust in place of the usual ones. */
  ca?: string;
  timeoutMs: number;
}

export interface MetricsConfig {
  intervalMs: number;
  scope: 'host' | 'container';
  actuatorUrl?: string;
  processes: boolean;
}

export interface ProbeConfig {
  name: string;
  url: string;
  intervalMs: number;
  timeoutMs: number;
  startPeriodMs: number;
  headers: Record<string, string>;
}

export interface ForwarderConfig {
  server: string;
  backend: BackendConfig;
  discordWebhookUrl?: string;
  stateDir: string;
  /** The config's `logs` are divided among these three by their kind. */
  logs: LogSource[];
  containers: ContainerSource[];
  journals: JournalSource[];
  masking: MaskingConfig;
  batch: { maxEvents?: number; flushIntervalMs: number };
  spoolMaxBytes: number;
  /** Absent when switched off. */
  metrics?: MetricsConfig;
  health: ProbeConfig[];
  /** A path, or the `tcp://host:port` of a socket proxy. */
  dockerSocket?: string;
  /** Globs of the containers that an approved action may touch. */
  allowActions: string[];
}
