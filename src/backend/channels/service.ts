import type { QueuedNotice } from '../alerts/notice.js';
import type { BackendOptions } from '../options.js';

/**
 * What is particular to one kind of channel. To add a kind: write one of these, add its name to `ChannelKind`, and list
 * it in services.ts and in the dashboard's settings/channels.tsx. The compiler points at the last two.
 */
export interface ChannelService {
  /** As in "Slack answered 500". */
  label: string;
  /** What its URL looks like. */
  urlForm: string;
  acceptsUrl(url: URL): boolean;
  /** The least time between two messages to one channel. */
  gapMs: number;
  /** The most notices that one message takes. */
  maxNotices: number;
  /** Where a message goes, if not to the channel's URL as it is. */
  endpoint?(url: URL, options: BackendOptions): URL;
  headers?: Record<string, string>;
  /** The JSON of one message for all these notices, which are oldest first. */
  render(notices: QueuedNotice[], target: RenderOptions): object;
  /** Undefined for a reply that means nothing special to this service. */
  interpret(reply: ServiceReply, url: URL): PostAttempt | undefined;
}

export interface RenderOptions {
  url: URL;
  publicUrl: string;
  /** The service refused the full message, so send the headline alone. */
  headlineOnly: boolean;
}

export interface ServiceReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** The first 16 KB. */
  body: string;
}

export interface PostAttempt {
  /** `refused` is about the message, and `gone` about the channel. Neither is tried again unchanged. */
  outcome: 'sent' | 'rate_limited' | 'failed' | 'refused' | 'gone';
  /** The cause and the fix. */
  problem?: string;
  /** The wait that the service asked for, unparsed: seconds or an HTTP date. */
  waitSeconds?: unknown;
  /** The channel's URL from now on. */
  movedTo?: URL;
}
