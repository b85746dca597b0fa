export type Phase = 'start' | 'update' | 'repeat' | 'recovery' | 'past';

/** One thing to tell. All of its text is plain and untrusted: each channel escapes it. */
export interface Notice {
  phase: Phase;
  severity: 'warning' | 'critical';
  kind: string;
  /** Follows the server's name and a colon. */
  headline: string;
  detail: string;
  /** Lines of a log or a probe's answer, as they came. The first is the most telling. */
  evidence?: string[];
  /** When the trouble began, which is where its link points. */
  since: number;
  until?: number;
  incidentId?: number;
  group?: string;
  /** Post it without a notification. */
  quiet?: boolean;
}

export type ServerNotice = Notice & { serverId: number };

export interface QueuedNotice extends Notice {
  id: number;
  /** Null when it is about the backend itself. */
  serverName: string | null;
  createdAt: number;
}
