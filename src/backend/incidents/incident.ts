import { MINUTE_MS } from '../../common/time.js';

// Times are epoch milliseconds on the backend's clock. The dashboard imports this file too.

/** `critical` and `warning` count against the verdict; `info` is only noted. */
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** The part that an incident plays in an outage, causes before effects. */
export const ROLES = [
  /** A service was stopped, or memory or disk ran out. */
  'stopped',
  /** A pool ran dry, often because something else is slow. */
  'starved',
  'error',
  /** A service died or does not answer. Its own errors, if it logged any, say why. */
  'crashed',
  'pressure',
  /** An error that only reports another service's failure. */
  'echo',
  /** What users see: failing checks, slow or failing requests. */
  'symptom',
  /** Data is missing, as when the forwarder is silent or cannot read a log. */
  'unseen',
] as const;
export type IncidentRole = (typeof ROLES)[number];

/** What a detector finds. */
export interface Detection {
  /** A name in `RULES`. */
  kind: string;
  /** Tells it from others of its kind: a group's id, a probe, a mount or a source. Untrusted. */
  subject: string;
  /** The file, container or unit that it belongs to. Untrusted. */
  source: string | null;
  severity: Severity;
  role: IncidentRole;
  start: number;
  /** Null while it is open. */
  end: number | null;
  /** The time of its latest evidence. Its detector is always given the data from here on. */
  lastAt: number;
  /** When it last became notably worse, as a disk does that fills up. */
  worsenedAt?: number;
  /** In our own words and figures, with no clock time and no text from the server. */
  summary: string;
  /** Untrusted: the lines that show it, the most telling first. */
  evidence: string[];
  /** How many events it consists of. Absent for a state, such as an outage, which is going on for as long as it is open. */
  count?: number;
  /** It counts against the verdict, but is too slight or too early to alert on. */
  noAlert?: boolean;
  /** What to say when it ends, in our own words. Without it, the end is not announced. */
  recovery?: string;
  /** When it may change without new data. If absent, its detector runs on every arrival while it is open. */
  dueAt?: number;
  /** State that its detector stores to continue it in the next run. */
  memo?: Record<string, string | number | boolean | undefined>;
}

/** `held` waited for a restart to finish, and `joined` went out as part of another's outage. */
export type AlertState = 'waiting' | 'held' | 'sent' | 'joined';

export interface Incident extends Detection {
  id: number;
  serverId: number;
  alert: AlertState | null;
  /** When `raiseAlerts` next considers it. Null if it has nothing to do. */
  alertAt: number | null;
  outageId: number | null;
}

export function severityRank({ severity }: { severity: Severity }): number {
  return SEVERITIES.indexOf(severity);
}

export function roleRank({ role }: { role: IncidentRole }): number {
  return ROLES.indexOf(role);
}

/** When it last showed. An incident of events stays open for a while after that, in case more come. */
export function activeUntil({ end, count, lastAt }: Detection): number {
  return end ?? (count === undefined ? Infinity : lastAt);
}

export function overlaps({ start, end }: Pick<Detection, 'start' | 'end'>, since: number, until = Infinity): boolean {
  return start <= until && (end ?? Infinity) >= since;
}

/** The id of the error group that it is about, if any. */
export function groupOf({ kind, subject }: Pick<Detection, 'kind' | 'subject'>): string | undefined {
  return kind === 'errors' || kind === 'warnings' ? subject : undefined;
}

/** Whether it is mostly the effect of something else, perhaps on another server. */
export function isEffect({ role }: Detection): boolean {
  return role === 'starved' || role === 'echo' || role === 'symptom';
}

/** Equal for the incidents of one probe, disk, source or group. */
export function incidentKey({ kind, subject }: Pick<Detection, 'kind' | 'subject'>): string {
  return `${kind} ${subject}`;
}

export function isSameTrouble(a: Incident, b: Incident): boolean {
  return a.serverId === b.serverId && incidentKey(a) === incidentKey(b);
}

export function canAlert({ severity, noAlert }: Detection): boolean {
  return severity !== 'info' && !noAlert;
}

/** Whether its latest evidence is minutes old, as in a backlog. A silence has no evidence but its start. */
export function isLate({ kind, lastAt }: Detection, now: number): boolean {
  return kind !== 'silent' && now - lastAt > 2 * MINUTE_MS;
}
