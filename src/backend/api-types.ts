import type { ContainerInfo } from '../protocol/wire.js';

// The response types of the admin routes. The browser imports this file too, so it holds only types.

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
  /** Five posts in a row have failed, or the service has refused the channel or its message for good. */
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
  /** For an OAuth grant: the id of the token that approved it. Revoking that token revokes the grant. */
  approvedBy?: string;
  /** This is the token that made the request. */
  current: boolean;
}

/** What the dashboard shows around every page, and on the sign-in form. */
export interface DashboardStatus {
  /** The browser holds a token that no longer works. */
  revoked: boolean;
  /**
   * The program and flags with which a subcommand finds this backend. They hold local paths, so this is null for a
   * signed-out visitor unless the backend is reachable only from its own machine.
   */
  command: { program: string; flags: string } | null;
  brokenChannels: string[];
}

export interface RuleView {
  name: string;
  /** The rule in words. */
  description: string;
  text?: string;
  pattern?: string;
  servers: string[];
  source?: string;
  count?: number;
  withinMs?: number;
  absentForMs?: number;
  severity: 'warning' | 'critical';
  createdAt: number;
  /** Why it is no longer applied. */
  problem: string | null;
}

/** How often a rule would have fired in the stored logs. */
export interface RulePreview {
  firings: number;
  matches: number;
  /** False when there were too many logs or matches to read them all. The figures are then of the newest. */
  complete: boolean;
  /** Only those with a match or a firing. */
  servers: { serverName: string; firings: number; matches: number; lastMatchAt: number | null }[];
  /** The figures above as one sentence. */
  summary: string;
}

export interface ContainerReport {
  reportedAt: number;
  stale: boolean;
  /** Their strings are untrusted. */
  containers: ContainerInfo[];
}
