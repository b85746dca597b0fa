/** In the order in which a message lists them. */
export const KINDS = ['health', 'silence', 'disk', 'memory', 'cpu', 'new', 'spike', 'return', 'backlog'] as const;
export type Kind = (typeof KINDS)[number];

export type Phase = 'start' | 'repeat' | 'recovery' | 'past';

/** One thing to tell. */
export interface Notice {
  /** Of its condition. */
  key: string;
  kind: Kind;
  phase: Phase;
  /** Follows the server's name, as in "is down". This and `detail` are Markdown: others' text goes through `code`. */
  headline: string;
  detail: string;
  /** Lines of a log or a probe's answer, as they came. The first is the most telling. */
  evidence?: string[];
  /** When the trouble began, which is where its link points. */
  since: number;
  until?: number;
  group?: string;
}

export interface QueuedNotice extends Notice {
  id: number;
  serverName: string;
  createdAt: number;
}

export function isAboutLogs({ kind }: Pick<Notice, 'kind'>): boolean {
  return KINDS.indexOf(kind) >= KINDS.indexOf('new');
}
