import { formatDuration } from '../../common/format.js';
import { DISCORD_WEBHOOK_FORM, parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import type { BackendContext } from '../context.js';
import { updateChannel } from '../store/alerts/channels.js';
import type { Server } from '../store/schema.js';
import { postToDiscord } from './discord-client.js';
import { bold } from './markdown.js';

export const NO_WEBHOOK = "No webhook is set, so no alert is sent. Set discordWebhookUrl in the forwarder's config.";
export const FOREIGN_WEBHOOK: string = `The forwarder's webhook URL is ignored, because it is not of the form ${DISCORD_WEBHOOK_FORM}.`;

export interface TestAlertAnswer {
  delivered: boolean;
  message: string;
}

/** Skips the outbox, because the caller waits to hear whether Discord took it. */
export async function sendTestAlert(
  context: BackendContext,
  server: Server,
  header: string | undefined,
): Promise<TestAlertAnswer> {
  const url = header ?? server.webhook;
  if (!url) return { delivered: false, message: NO_WEBHOOK };
  const webhook = parseDiscordWebhook(url);
  if (!webhook) return { delivered: false, message: FOREIGN_WEBHOOK };

  const { problem, waitMs } = await postToDiscord(context.options.discordApiUrl, webhook, {
    content: `🔔 This is a test. Alerts for ${bold(server.name)} will come to this channel.`,
  });
  if (problem)
    return { delivered: false, message: problem + (waitMs ? ` Try again in ${formatDuration(waitMs)}.` : '') };
  await updateChannel(context.store.db, url, { stopped: 0, failures: 0, problem: null });
  return { delivered: true, message: 'Discord took the test alert.' };
}
