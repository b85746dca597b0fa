import type { ContainerInfo } from '../protocol/wire.js';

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
  /** Of an OAuth grant: the id of the token that it ends with. */
  approvedBy?: string;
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
  /** All this in words. */
  summary: string;
}

export interface ContainerReport {
  reportedAt: number;
  stale: boolean;
  /** Their strings are untrusted. */
  containers: ContainerInfo[];
}
