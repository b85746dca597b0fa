import { parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import type { BackendContext } from '../context.js';
import { type Channel, claimChannel, updateChannel } from '../store/alerts/channels.js';
import { listDue, markSent, readWaiting } from '../store/alerts/outbox.js';
import { type Delivery, POST_TIMEOUT_MS, postToDiscord } from './discord-client.js';
import { renderMessage } from './discord-message.js';
import type { QueuedNotice } from './notice.js';
import type { AlertTelemetry } from './telemetry.js';

/** About 30 messages a minute get through to a channel. */
const MESSAGE_GAP_MS = 2000;
const MAX_RETRY_GAP_MS = 60_000;

/** Outlasts two attempts, so that another replica takes over only from one that has died. */
const CLAIM_MS = 2 * POST_TIMEOUT_MS + 4000;

/** Keeps one round below Discord's overall limit of 50 requests a second. */
const MAX_POSTS_AT_ONCE = 25;

/** Empties the outbox into Discord. Every replica runs one. */
export class Sender {
  readonly #context: BackendContext;
  readonly #telemetry: AlertTelemetry;
  readonly #posting = new Map<string, Promise<void>>();
  /** Messages that Discord took while the store was away. Until they are recorded, nothing more is sent. */
  readonly #unrecorded = new Set<() => Promise<void>>();

  constructor(context: BackendContext, telemetry: AlertTelemetry) {
    this.#context = context;
    this.#telemetry = telemetry;
  }

  /** Starts the posts that are due, and does not wait for them: a slow webhook delays no other. */
  async run(): Promise<void> {
    const { store, now } = this.#context;
    for (const record of this.#unrecorded) {
      await record();
      this.#unrecorded.delete(record);
    }
    for (const webhook of new Set((await listDue(store.db, now())).map((server) => server.webhook))) {
      if (this.#posting.has(webhook) || this.#posting.size >= MAX_POSTS_AT_ONCE) continue;
      const channel = await claimChannel(store.db, webhook, now(), now() + CLAIM_MS);
      if (!channel) continue;
      const notices = await readWaiting(store.db, webhook);
      this.#posting.set(
        webhook,
        this.#send(webhook, channel, notices).finally(() => this.#posting.delete(webhook)),
      );
    }
  }

  async idle(): Promise<void> {
    await Promise.all(this.#posting.values());
  }

  async #send(webhook: string, channel: Channel, notices: QueuedNotice[]): Promise<void> {
    const { store, log, now } = this.#context;
    // Another replica may have sent them between our look and our claim.
    const delivery = notices.length > 0 ? await this.#post(webhook, notices) : undefined;
    const at = now();
    const isSent = delivery?.outcome === 'sent';
    if (isSent) this.#telemetry.sent(notices, at);
    if (delivery && delivery.problem !== channel.problem) {
      const about = `Alerts for ${notices[0]?.serverName}`;
      if (isSent) log.info(`${about} reach Discord again.`);
      else log.warn(`${about} are waiting. ${delivery.problem}`);
    }
    const record = (): Promise<void> =>
      store.db.transaction().execute(async (transaction) => {
        if (isSent) await markSent(transaction, notices, at);
        await updateChannel(transaction, webhook, delivery ? afterDelivery(channel, delivery, at) : { notBefore: at });
      });
    await record().catch(() => this.#unrecorded.add(record));
  }

  async #post(url: string, notices: QueuedNotice[]): Promise<Delivery | undefined> {
    const { options, publicUrl } = this.#context;
    const webhook = parseDiscordWebhook(url);
    if (!webhook) return undefined;
    const message = renderMessage(notices, publicUrl());
    const delivery = await postToDiscord(options.discordApiUrl, webhook, message);
    this.#telemetry.posted(delivery);
    if (delivery.outcome !== 'refused') return delivery;
    // If it was the embeds that Discord disliked, the headline alone still gets through.
    const plain = await postToDiscord(options.discordApiUrl, webhook, { ...message, embeds: [] });
    this.#telemetry.posted(plain);
    return plain;
  }
}

function afterDelivery(channel: Channel, { outcome, problem, waitMs }: Delivery, now: number): Channel {
  const failures = outcome === 'sent' ? 0 : channel.failures + 1;
  const backoffMs = waitMs > 0 ? 0 : Math.min(1000 * 2 ** Math.min(failures, 16), MAX_RETRY_GAP_MS);
  const stopped = outcome === 'gone' || outcome === 'refused' ? 1 : 0;
  return { notBefore: now + Math.max(MESSAGE_GAP_MS, waitMs, backoffMs), failures, problem, stopped };
}
