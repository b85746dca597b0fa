// What the admin's routes answer. The browser imports this file too, so it imports nothing.

export type ChannelKind = 'discord' | 'slack' | 'telegram' | 'webhook';

/** A channel as an admin sees it: without its URL. */
export interface ChannelView {
  id: number;
  kind: ChannelKind;
  name: string;
  /** Globs of names; empty for all servers. */
  servers: string[];
  createdAt: number;
  /** Why the latest post failed, with the fix. */
  problem: string | null;
  /** It has failed for a while, or for good. */
  broken: boolean;
  waiting: number;
}

export interface TestAlertAnswer {
  delivered: boolean;
  message: string;
}

export interface TokenView {
  id: string;
  role: 'admin' | 'read';
  name: string;
  builtIn: 0 | 1;
  createdAt: number;
  /** The caller's own. */
  current: boolean;
}

/** What the dashboard shows around every page, and on the sign-in form. */
export interface DashboardStatus {
  /** The browser holds a token that no longer works. */
  revoked: boolean;
  /** What goes before and after a subcommand so that it finds this backend. Null for a stranger, since it holds paths. */
  command: { program: string; flags: string } | null;
  brokenChannels: string[];
}
