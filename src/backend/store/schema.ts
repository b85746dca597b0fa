import type { Generated, Selectable } from 'kysely';
import type { HealthStatus, LifecycleKind, MetricScope } from '../../protocol/wire.js';
import type { ActionTable } from './action-table.js';
import type { BlockTables } from './events/tables.js';
import type { GrantTables } from './grant-tables.js';
import type { RequestTables } from './requests/rows.js';

// Names are camelCase here and snake_case in the database, so also in raw SQL. Times are epoch milliseconds.

/** SQLite has no booleans. */
export type Flag = 0 | 1;

/** An index into LEVELS, so that "at least WARN" is a comparison. */
export type LevelIndex = number;

export interface Times {
  /** As the sender gave it. */
  ts: number;
  /** When it happened by the backend's clock: see ingest/clock.ts. */
  at: number;
  /** Long after `at` for a replayed backlog, and for a slow clock or wrong zone until that is certain. */
  receivedAt: number;
}

export interface ServersTable {
  /** Never reused. */
  id: Generated<number>;
  name: string;
  tokenHash: string;
  demo: Flag;
  createdAt: number;
  /** The `seq` of its latest event. */
  lastSeq: Generated<number>;
  /** About how much room its events take. */
  logBytes: Generated<number>;
  /** The arrival of its latest request of any kind. */
  lastContactAt: number | null;
  /** The arrival of its latest new event, warning or error, sample and check. */
  lastLogAt: number | null;
  lastErrorAt: number | null;
  lastMetricAt: number | null;
  lastHealthAt: number | null;
  /** The lowest `at` of its data of any kind. */
  watchedSince: number | null;
  /** The same without its logs, which may reach back further for one source than for another. */
  sampledSince: number | null;
  /** Since when it has been heard without a break. Earlier stretches are in `contacts`. */
  contactSince: number | null;
  forwarderStartedAt: number | null;
  /** When its forwarder last started with another version, which may call more lines errors. */
  forwarderUpgradedAt: number | null;
  /** JSON of `Pending`: what the detectors have yet to look at. */
  pending: Generated<string>;
  /** When the detectors next have to run, and the time up to which the last sweep ran all of them. */
  judgeAt: number | null;
  sweptAt: number | null;
  /** What began before this is the past of an upgraded database, and alerts nobody. */
  alertsFrom: Generated<number>;
  /** JSON of a `SourceState` for each source that needs one. */
  sources: Generated<string>;
  /** The lowest `at` that its events have had. */
  firstLogAt: number | null;
  /** The times of its event with the highest `at`. */
  newestLogAt: number | null;
  newestLogTs: number | null;
  newestLogReceivedAt: number | null;
  /** JSON of the latest Heartbeat. */
  heartbeat: string | null;
  heartbeatAt: number | null;
  /** The forwarder's clock minus the backend's, at the latest heartbeat. */
  clockSkewMs: Generated<number>;
  /** The latest webhook header, if it is a Discord URL. A secret. An empty header clears it, as does a heartbeat with none. */
  webhook: string | null;
  /** The latest webhook header was something other than a Discord URL. */
  webhookIgnored: Generated<Flag>;
}

export interface TokensTable {
  id: string;
  hash: string;
  role: 'admin' | 'read';
  name: string;
  /** Comes from the backend's environment or data folder, not from `token create`. */
  builtIn: Flag;
  createdAt: number;
  expiresAt: number | null;
}

/** Only the events that are not yet in a block. Read events through `events/read.ts` and `events/search.ts`. */
export interface EventsTable extends Times {
  serverId: number;
  /** Rises, with gaps, in the order in which a server's events were committed, on whichever replica. */
  seq: number;
  eventId: string | null;
  severity: LevelIndex;
  /** Of its group, at WARN and above. */
  fingerprint: string | null;
  source: string | null;
  message: string;
}

/** Events that happened in one minute and arrived in one minute. Both are the minute's first millisecond. */
export interface MinuteCounts {
  serverId: number;
  minute: number;
  receivedMinute: number;
  count: number;
  firstAt: number;
  lastAt: number;
  firstSeq: number;
  lastSeq: number;
  /** "SECOND,COUNT," for each second of each batch, with 60 added to a warning's second. Null in rows of schema 3. */
  seconds: string | null;
}

export interface LevelMinutesTable extends MinuteCounts {
  severity: LevelIndex;
}

export interface GroupMinutesTable extends MinuteCounts {
  fingerprint: string;
  /** How many of `count` were below ERROR. */
  warnings: number;
}

/** For baselines over days. */
export interface GroupHoursTable {
  serverId: number;
  hour: number;
  fingerprint: string;
  count: number;
  warnings: number;
}

export interface GroupsTable {
  serverId: number;
  fingerprint: string;
  /** The highest seen. */
  severity: LevelIndex;
  title: string;
  rootCause: string | null;
  appFrame: string | null;
  count: number;
  firstAt: number;
  lastAt: number;
  firstReceivedAt: number;
  lastReceivedAt: number;
  firstSeq: number;
  lastSeq: number;
  source: string | null;
  /** A whole message, which outlives its event. Later samples are the events at each minute's `lastSeq`. */
  firstSample: string;
}

/** Starts, stops and crashes, from log lines, Docker and systemd. Unique by (serverId, ts, kind, subject). */
export interface LifecycleTable extends Times {
  serverId: number;
  /** `resumed` is the first line of a source that had stopped, and logs again with no known words for starting. */
  kind: LifecycleKind | 'resumed';
  source: string;
  /** The source again if Docker or systemd said so, else the telling words of the line. */
  subject: string;
  detail: string;
  version: string | null;
  exitCode: number | null;
}

export interface MetricsTable extends Times {
  serverId: number;
  eventId: string;
  scope: MetricScope;
  /** 0 to 1. */
  cpuUsage: number | null;
  memoryUsed: number | null;
  memoryMax: number | null;
  /** 0 to 100. */
  memoryPercent: number | null;
  /** JSON of the sample's `processes` and `containers`, in the first of its rows. */
  consumers: string | null;
}

export interface DisksTable extends Times {
  serverId: number;
  eventId: string;
  mount: string;
  usedBytes: number;
  totalBytes: number;
}

export interface HealthChecksTable extends Times {
  serverId: number;
  eventId: string;
  /** The probe's; `health` when the sender gave none. */
  name: string;
  status: HealthStatus;
  latencyMs: number;
  httpStatus: number;
  message: string;
  intervalMs: number | null;
  starting: Flag;
  certificateExpiresAt: number | null;
}

export interface LeasesTable {
  name: string;
  holder: string;
  expiresAt: number;
}

/** What went wrong with the backend itself, and so concerns every server. */
export interface BackendTroublesTable {
  id: Generated<number>;
  /** A `restore` lasts from the backup's moment to the first start on it: what arrived in between is gone. */
  kind: 'disk' | 'damage' | 'restore';
  startedAt: number;
  endedAt: number | null;
  /** The cause and the fix. */
  message: string;
}

interface AlertTables {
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

export interface Database
  extends ActionTable,
    AlertTables,
    BlockTables,
    ChannelTables,
    GrantTables,
    RuleTables,
    RequestTables {
  servers: ServersTable;
  /** Ids whose bulk rows are still being deleted. */
  removedServers: { serverId: number };
  tokens: TokensTable;
  events: EventsTable;
  levelMinutes: LevelMinutesTable;
  groupMinutes: GroupMinutesTable;
  groupHours: GroupHoursTable;
  logGroups: GroupsTable;
  lifecycle: LifecycleTable;
  /** Stretches in which a server was heard without a break. */
  contacts: { serverId: number; since: number; until: number };
  /** JSON of a `Report`, whenever a heartbeat changes it. */
  reports: { serverId: number; at: number; report: string };
  metrics: MetricsTable;
  disks: DisksTable;
  healthChecks: HealthChecksTable;
  /** The latest check of each (serverId, name). */
  probes: HealthChecksTable;
  leases: LeasesTable;
  backendTroubles: BackendTroublesTable;
  /** Stretches in which a backend ran and its wall clock kept pace with its monotonic one. */
  clockRuns: { id: Generated<number>; startedAt: number; durationMs: number };
  chatTurns: {
    id: Generated<number>;
    sessionId: string;
    /** Of the asker. Null in turns stored by 0.1. */
    tokenId: string | null;
    at: number;
    question: string;
    answer: string;
    /** Why the answer is not complete. */
    problem: string | null;
  };
  /** One row, in a database that `copy` has written to. */
  copyProgress: { sourceState: string; copied: number; finished: Flag };
}

export type Server = Selectable<ServersTable>;

interface ChannelTables {
  /** Those that an admin added. `url` is a secret. `servers` is a JSON list of globs, empty for all. */
  channels: { id: Generated<number>; kind: string; name: string; url: string; servers: string; createdAt: number };
  /** The outbox: one row for each notice and channel, until that channel has taken it. */
  deliveries: {
    id: Generated<number>;
    /** Null for the webhook that the forwarder of `serverId` names at the time of sending. */
    channelId: number | null;
    serverId: number | null;
    /** Null when the notice is about the backend itself. */
    serverName: string | null;
    /** JSON. */
    notice: string;
    createdAt: number;
  };
  /** How posting to a URL has gone, under a hash of it. Whoever moves `notBefore` forward may post. */
  alertChannels: {
    key: string;
    notBefore: number;
    /** When `notBefore` was set. */
    updatedAt: Generated<number>;
    failures: number;
    problem: string | null;
    stopped: Flag;
  };
}

/** The other tables do not refer to `rules` by a key, so that removing a rule fails no batch that matched it. */
interface RuleTables {
  rules: {
    id: Generated<number>;
    name: string;
    /** The JSON of a RuleDefinition. */
    definition: string;
    createdAt: number;
    /** Why it is no longer applied. */
    problem: string | null;
  };
  /** The events of one request that match one rule. */
  ruleMatches: {
    serverId: number;
    ruleId: number;
    receivedAt: number;
    lastAt: number;
    /** The JSON of a list of Hit, at most one a second. */
    hits: string;
  };
  /** The newest match, which outlives retention, since a rule may wait for a monthly job. */
  ruleLastMatches: { serverId: number; ruleId: number; at: number };
}
