// Plain data that the MCP tools and the dashboard render. Times are epoch milliseconds on the backend's clock.
// Fields marked "untrusted" hold text from the monitored server, and must stay text wherever they go.

import type { ContainerInfo, HealthStatus, Heartbeat, MetricScope } from '../../protocol/wire.js';

export interface TimeRange {
  since: number;
  until: number;
}

/** Value `i` covers `start + i * stepMs` up to the next. Null is a gap: nothing was received for that time. */
export interface Series {
  start: number;
  stepMs: number;
  values: (number | null)[];
}

export type Verdict = 'healthy' | 'degraded' | 'down' | 'unknown';

/** `critical` and `warning` count against the verdict; `info` does not. */
export type Severity = 'critical' | 'warning' | 'info';

export interface Finding {
  kind: 'errors' | 'health' | 'latency' | 'cpu' | 'memory' | 'disk' | 'restart' | 'container' | 'volume' | 'silence';
  severity: Severity;
  /** When it began, if that is known. */
  at: number | null;
  /** In our own words and figures, with no clock time and no text from the server. */
  summary: string;
  /** Untrusted: the lines that show it, such as a root cause and a frame, or a probe's name and answer. */
  evidence: string[];
  /** When it ended; null while it lasts. */
  endedAt: number | null;
  /** For `errors`: the group, which is also in `Diagnosis.groups`. */
  groupId?: string;
}

export interface TimelineEntry {
  at: number;
  /** In our own words. */
  summary: string;
  groupId?: string;
}

/** A way in which the evidence is incomplete. */
export interface EvidenceGap {
  /** Whether it rules out a verdict of healthy. */
  blocksHealthy: boolean;
  summary: string;
  /** Untrusted. */
  evidence: string[];
  /** A range that holds what this one misses. */
  elsewhere?: TimeRange;
}

export interface RunbookPassage {
  /** Relative to the runbook folder. */
  file: string;
  heading: string;
  text: string;
}

export interface Diagnosis {
  serverName: string;
  range: TimeRange;
  verdict: Verdict;
  /** One sentence, in our own words, on why. */
  reason: string;
  /** Most telling first. */
  findings: Finding[];
  /** Every group seen in the range, most telling first. */
  groups: ErrorGroup[];
  /** Oldest first. */
  timeline: TimelineEntry[];
  gaps: EvidenceGap[];
  runbooks: RunbookPassage[];
  probes: ProbeState[];
  resources: ResourceUsage[];
  logs: { total: number; warnings: number; errors: number };
  forwarder: ForwarderState;
}

/** `unrated` means that the server has too little history to tell new from usual. */
export type GroupTrend = 'new' | 'spiking' | 'returned' | 'steady' | 'unrated';

export interface ErrorGroup {
  id: string;
  level: 'WARN' | 'ERROR';
  /** Untrusted, like `rootCause`, `appFrame` and `source`. */
  title: string;
  rootCause: string | null;
  appFrame: string | null;
  source: string | null;
  muted: boolean;
  trend: GroupTrend;
  /** Within the range. */
  count: number;
  totalCount: number;
  firstSeen: number;
  /** For a range in the past, the last time within it, to the minute or hour. */
  lastSeen: number;
  /** When it appeared, returned or began to spike; null for `steady` and `unrated`. */
  onset: number | null;
  /** New or returned, but so few that it may be a rare error that was not seen before. */
  couldBeChance: boolean;
  /** When its spike ended, else `lastSeen`. */
  activeUntil: number;
  /** Since the onset, else over the range. */
  perMinute: number;
  /** Before the onset; null with no history. */
  baselinePerMinute: number | null;
  /** Occurrences in each step of the range. */
  series: Series;
}

export interface ErrorGroupDetail extends ErrorGroup {
  /** Untrusted: whole records, newest first. */
  samples: { at: number; message: string }[];
}

export interface ProbeState {
  /** Untrusted, like `message`. */
  name: string;
  status: HealthStatus;
  message: string;
  httpStatus: number;
  latencyMs: number;
  checkedAt: number;
  stale: boolean;
  starting: boolean;
  /** It has failed often enough in a row, and is not stale. */
  down: boolean;
  /** When the present run of successes or of failures began, as far back as was looked, and its length. */
  statusSince: number;
  streak: number;
}

export interface ResourceUsage {
  resource: 'cpu' | 'memory' | 'disk';
  /** A `MetricScope`, or for a disk its mount point (untrusted). */
  of: string;
  /** Bytes for memory with no known maximum. */
  unit: 'percent' | 'bytes';
  latest: number;
  latestAt: number;
  average: number;
  peak: number;
  peakAt: number;
  usedBytes: number | null;
  totalBytes: number | null;
  /** Steady growth, in `unit`s. `fullInMs` is null once it has ended, or with no known maximum. */
  growth: { since: number; until: number; from: number; to: number; fullInMs: number | null } | null;
}

export interface ForwarderState {
  lastContactAt: number | null;
  silent: boolean;
  /** The server's clock minus the backend's; 0 when they agree. */
  clockSkewMs: number;
  /** Null for a forwarder that sends none. Its strings are untrusted. */
  heartbeat: (Omit<Heartbeat, 'ts' | 'containers'> & { receivedAt: number }) | null;
}

export interface ContainerReport {
  reportedAt: number;
  stale: boolean;
  /** Their strings are untrusted. */
  containers: ContainerInfo[];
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

/** Of the last hour. */
export interface ServerSummary {
  name: string;
  demo: boolean;
  verdict: Verdict;
  reason: string;
  /** Untrusted: the first line of evidence for `reason`. */
  evidence: string | null;
  lastContactAt: number | null;
  /** Of its worst probe that is not stale; UNKNOWN with none. */
  probeStatus: HealthStatus;
  /** The worst probe's share of passed checks, from 0 to 1. */
  health: Series;
  /** Percentages of the app's own scope when it has one, else the host's. */
  cpu: Series;
  memory: Series;
  errorsPerMinute: Series;
}
