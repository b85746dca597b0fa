import { describeNetworkError } from '../../common/network-error.js';
import { VERSION } from '../../common/package-info.js';
import { HOUR_MS } from '../../common/time.js';
import type { DiscordWebhook } from '../../protocol/discord-webhook.js';
import type { DiscordMessage } from './discord-message.js';

export const POST_TIMEOUT_MS = 8000;

const USER_AGENT = `DiscordBot (https://www.npmjs.com/package/server-doctor-forwarder, ${VERSION})`;

export interface Delivery {
  outcome: 'sent' | 'rate_limited' | 'failed' | 'refused' | 'gone';
  /** The cause and the fix. It never holds the webhook's URL. */
  problem: string | null;
  /** How long Discord asked to be left alone. */
  waitMs: number;
}

/** One attempt. The host is always the operator's `apiUrl`, never that of the untrusted header. */
export async function postToDiscord(
  apiUrl: string,
  webhook: DiscordWebhook,
  message: DiscordMessage,
): Promise<Delivery> {
  const thread = webhook.threadId ? `&thread_id=${webhook.threadId}` : '';
  try {
    const response = await fetch(
      `${apiUrl.replace(/\/$/, '')}/v10/webhooks/${webhook.id}/${webhook.token}?wait=true${thread}`,
      {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'user-agent': USER_AGENT },
        body: JSON.stringify({ ...message, allowed_mentions: { parse: [] } }),
        redirect: 'manual',
        signal: AbortSignal.timeout(POST_TIMEOUT_MS),
      },
    );
    const body = (await response.json().catch(() => undefined)) as { retry_after?: unknown } | null | undefined;
    return interpret(response, body?.retry_after);
  } catch (error) {
    const cause = describeNetworkError((error as Error).cause ?? error).replaceAll(webhook.token, '…');
    return { outcome: 'failed', problem: `Discord could not be reached (${cause}).`, waitMs: 0 };
  }
}

function interpret({ ok, status, headers }: Response, retryAfter: unknown): Delivery {
  const milliseconds = (seconds: unknown): number => Math.min(Math.ceil(Number(seconds) * 1000) || 0, HOUR_MS);
  if (ok) {
    const isSpent = headers.get('x-ratelimit-remaining') === '0';
    return {
      outcome: 'sent',
      problem: null,
      waitMs: isSpent ? milliseconds(headers.get('x-ratelimit-reset-after')) : 0,
    };
  }
  if (status === 429) {
    const waitMs = milliseconds(retryAfter ?? headers.get('retry-after'));
    return { outcome: 'rate_limited', problem: 'Discord is limiting the rate of this webhook (429).', waitMs };
  }
  if (status === 401 || status === 404) {
    const problem = `Discord does not know this webhook (${status}). Make a new one, and set it as the forwarder's discordWebhookUrl.`;
    return { outcome: 'gone', problem, waitMs: 0 };
  }
  if (status === 400) {
    const problem = "Discord refused the message (400). Check the URL's thread_id: a forum channel needs one.";
    return { outcome: 'refused', problem, waitMs: 0 };
  }
  return { outcome: 'failed', problem: `Discord answered ${status}.`, waitMs: 0 };
}
