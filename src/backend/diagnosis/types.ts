// Plain data that the MCP tools and the dashboard render. Times are epoch milliseconds on the backend's clock.
// Fields marked "untrusted" hold text from the monitored server, and must stay text wherever they go.

import type { Series } from '../../common/series.js';
import type { TimeRange } from '../../common/time.js';
import type { HealthStatus, Heartbeat } from '../../protocol/wire.js';
import type { Incident } from '../incidents/incident.js';
import type { RunbookPassage } from '../knowledge/passages.js';

export type Verdict = 'healthy' | 'degraded' | 'down' | 'unknown';

/** What a verdict is asked about. */
export interface Question extends TimeRange {
  /** The range ends in the past, so the verdict is the worst of it. Otherwise it is about now. */
  isPast: boolean;
  /** The range was named, so a part of it that went unseen rules out "healthy". */
  isNamed: boolean;
}

/** An incident, as people and models get it. `subject`, `source` and `evidence` are untrusted. */
export interface Finding
  extends Pick<Incident, 'id' | 'kind' | 'subject' | 'source' | 'severity' | 'start' | 'end' | 'summary' | 'evidence'> {
  /** How many events it consists of, if it does, and when the last was. */
  count?: number;
  lastAt: number;
  perMinute?: number;
  groupId?: string;
  /** It is a stretch in which the doctor could not see. */
  unseen: boolean;
  muted: boolean;
  /** `joined` went out as part of another incident's alert. */
  alert: 'sent' | 'joined' | null;
  /** Untrusted: the versions of a deploy that came just before it. */
  afterDeploy?: string;
}

/** Something that limits the evidence, and is no incident. */
export interface Note {
  summary: string;
  /** Untrusted. */
  evidence: string[];
  /** A range that holds what this one misses. */
  elsewhere?: TimeRange;
}

export interface Diagnosis {
  serverName: string;
  range: TimeRange;
  /** The range ends in the past. `forwarder` is then still the present state. */
  isPast: boolean;
  verdict: Verdict;
  /** A sentence or two, in our own words, on why. */
  reason: string;
  /** What is open, cause first; for a range in the past, all that overlaps it. `count` is that of the range. */
  findings: Finding[];
  /** What has ended within the range. */
  earlier: Finding[];
  /** Every group seen in the range, most telling first. */
  groups: ErrorGroup[];
  notes: Note[];
  runbooks: RunbookPassage[];
  /** As of the end of the range, like `resources`. */
  probes: ProbeState[];
  /** Whether a health check has ever arrived. */
  hasProbe: boolean;
  resources: ResourceUsage[];
  logs: { total: number; warnings: number; errors: number };
  forwarder: ForwarderState;
  /** A request or trace id from the leading error, to search every server for. */
  requestId?: string;
}

/** `unrated` is too young or too rare to be called steady. */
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
  /** In our own words: its incident's summary, or that it is background. */
  summary: string;
  /** Within the range, since its incident began. */
  perMinute: number;
  /** Before its spike. */
  baselinePerMinute: number | null;
}

export interface ChartedGroup extends ErrorGroup {
  /** Occurrences in each step of the range. */
  series: Series;
}

export interface ErrorGroupDetail extends ChartedGroup {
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
  down: boolean;
  /** When the present run of successes or of failures began. Successes are looked back on for an hour. */
  statusSince: number;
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
}

export interface ForwarderState {
  lastContactAt: number | null;
  silent: boolean;
  /** The server's clock minus the backend's; 0 when they agree. */
  clockSkewMs: number;
  /** Null for a forwarder that sends none. Its strings are untrusted. */
  heartbeat: (Heartbeat & { receivedAt: number }) | null;
}

export interface ServerStatus {
  name: string;
  demo: boolean;
  verdict: Verdict;
  reason: string;
  /** Untrusted: the first line of evidence for `reason`. */
  evidence: string | null;
  lastContactAt: number | null;
}

export interface Fleet<Server = ServerStatus> {
  /** The likeliest origin of trouble first. */
  servers: Server[];
  /** Servers whose troubles began together, in the order in which they began. */
  together: { name: string; start: number }[][];
}
