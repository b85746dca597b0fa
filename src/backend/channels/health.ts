import type { Kysely } from 'kysely';
import { DISCORD_WEBHOOK_FORM } from '../../protocol/discord-webhook.js';
import type { Notice } from '../alerts/notice.js';
import { coversServer } from '../server-globs.js';
import {
  type Channel,
  listChannels,
  listWebhooks,
  type PostingState,
  readFailing,
  readPostingState,
  savePostingState,
} from '../store/channels/channels.js';
import { enqueueForBackend } from '../store/channels/outbox.js';
import type { Database, Server } from '../store/schema.js';

/** With backoff, five failures take 30 s, so a brief fault of the service is not announced. */
const BROKEN_AFTER_FAILURES = 5;

export const NO_WEBHOOK: string =
  'No webhook is set and no channel covers this server, so no alert is sent. ' +
  "Add a channel, or set discordWebhookUrl in the forwarder's config.";
export const INVALID_WEBHOOK: string = `The forwarder's webhook URL is ignored, because it is not of the form ${DISCORD_WEBHOOK_FORM}.`;

export function isBroken(state: Partial<PostingState> | undefined): boolean {
  return state?.stopped === 1 || (state?.failures ?? 0) >= BROKEN_AFTER_FAILURES;
}

function nameWebhook([first, ...others]: string[]): string {
  return `the Discord webhook of ${first}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

function nameChannel({ id, kind, name }: Channel): string {
  return `channel ${id} (${name ? `${kind}, ${name}` : kind})`;
}

/**
 * Saves a post's result, and notifies the other channels if this one has just broken or recovered. Call it in a
 * transaction.
 */
export async function recordHealth(
  db: Kysely<Database>,
  url: string,
  change: Partial<PostingState>,
  now: number,
): Promise<void> {
  const before = await readPostingState(db, url);
  await savePostingState(db, url, change, now);
  const broken = isBroken({ ...before, ...change });
  if (broken === isBroken(before)) return;

  const channel = (await listChannels(db)).find((known) => known.url === url);
  const senders = (await listWebhooks(db)).get(url) ?? [];
  const subject = channel ? nameChannel(channel) : senders.length > 0 && nameWebhook(senders);
  if (!subject) return;
  const about = { kind: 'channel', severity: 'warning', since: now } as const;
  const notice: Notice = broken
    ? {
        ...about,
        phase: 'start',
        headline: `${subject} is broken`,
        detail: `${change.problem} Its alerts are waiting.`,
      }
    : { ...about, phase: 'recovery', headline: `${subject} works again`, detail: '', quiet: true };
  await enqueueForBackend(db, [notice], now, (other) => {
    if (other.url === url) return false;
    // A forwarder's webhook concerns only the channels of its servers.
    return Boolean(channel) || ('servers' in other && senders.some((name) => coversServer(other.servers, name)));
  });
}

/** A sentence for each channel or forwarder's webhook that is broken. */
export async function listBrokenChannels(db: Kysely<Database>): Promise<string[]> {
  const stateOf = await readFailing(db);
  const names = new Map([...(await listWebhooks(db))].map(([url, senders]) => [url, nameWebhook(senders)]));
  for (const channel of await listChannels(db)) names.set(channel.url, nameChannel(channel));
  return [...names].flatMap(([url, name]) => {
    const state = stateOf(url);
    return isBroken(state) ? `Alerts are not reaching ${name}. ${state?.problem}` : [];
  });
}

/** What keeps a server's alerts from arriving, with the fix. Null when nothing does. */
export async function describeDelivery(db: Kysely<Database>, server: Server): Promise<string | null> {
  const channels = (await listChannels(db)).filter(({ servers }) => coversServer(servers, server.name));
  if (!server.webhook && !server.webhookIgnored && channels.length === 0) return NO_WEBHOOK;
  const own = server.webhook ? await readPostingState(db, server.webhook) : undefined;
  const problems = [server.webhookIgnored ? INVALID_WEBHOOK : own?.problem];
  for (const channel of channels) {
    const problem = (await readPostingState(db, channel.url))?.problem;
    if (problem) problems.push(`In ${nameChannel(channel)}: ${problem}`);
  }
  return problems.filter(Boolean).join(' ') || null;
}
