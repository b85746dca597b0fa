import { VERSION } from '../../common/package-info.js';
import { parseJson } from '../../common/parse-json.js';
import { DISCORD_WEBHOOK_FORM, parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import type { QueuedNotice } from '../alerts/notice.js';
import type { BackendOptions } from '../options.js';
import { composeMessage, MAX_NOTICES, type Markup, withoutBackticks } from './message.js';
import type { ChannelService, PostAttempt, RenderOptions, ServiceReply } from './service.js';

const SUPPRESS_NOTIFICATIONS = 1 << 12;

/** `allowed_mentions` stops the ping. The zero-width space stops a phone's preview from looking like one. */
const escapeCode = (text: string): string =>
  withoutBackticks(text).replace(/@(?=everyone|here|[!&]?\d{15})/g, '@\u200b');

const markup: Markup = {
  code: (text) => `\`${escapeCode(text)}\``,
  codeBlock: (lines) => ['```', ...lines.map(escapeCode), '```'].join('\n'),
  bold: (name) => `**${name.replaceAll('_', '\\_')}**`,
  link: (label, url) => `[${label}](${url})`,
  time: (epochMs) => `<t:${Math.floor(epochMs / 1000)}:f>`,
  maxPartLength: 4096,
  maxLength: 6000,
};

export const discord: ChannelService = {
  label: 'Discord',
  urlForm: DISCORD_WEBHOOK_FORM,
  acceptsUrl: (url) => /\/webhooks\/\d+\/[\w-]+\/?$/.test(url.pathname),
  // About 30 messages a minute get through to a channel.
  gapMs: 2000,
  maxNotices: MAX_NOTICES,
  headers: { 'user-agent': `DiscordBot (https://www.npmjs.com/package/server-doctor-forwarder, ${VERSION})` },

  /** Discord's own URLs, which are all that a forwarder can name, go to the operator's `discordApiUrl`. */
  endpoint(url: URL, { discordApiUrl }: BackendOptions): URL {
    const own = parseDiscordWebhook(url.href);
    const endpoint = new URL(own ? `${discordApiUrl.replace(/\/$/, '')}/v10/webhooks/${own.id}/${own.token}` : url);
    endpoint.searchParams.set('wait', 'true');
    if (own?.threadId) endpoint.searchParams.set('thread_id', own.threadId);
    return endpoint;
  },

  render(notices: QueuedNotice[], { publicUrl, headlineOnly }: RenderOptions): object {
    const { summary, parts, quiet } = composeMessage(notices, publicUrl, markup);
    return {
      content: summary,
      embeds: headlineOnly ? [] : parts.map(({ text, color }) => ({ description: text, color })),
      flags: quiet ? SUPPRESS_NOTIFICATIONS : undefined,
      allowed_mentions: { parse: [] },
    };
  },

  interpret({ status, headers, body }: ServiceReply): PostAttempt | undefined {
    if (status < 300 && headers['x-ratelimit-remaining'] === '0') {
      return { outcome: 'sent', waitSeconds: headers['x-ratelimit-reset-after'] };
    }
    if (status === 429) {
      return { outcome: 'rate_limited', waitSeconds: parseJson<{ retry_after?: unknown }>(body)?.retry_after };
    }
    if (status === 401 || status === 404) {
      return {
        outcome: 'gone',
        problem: `Discord does not know this webhook (${status}). Make a new one, and put its URL in place of this one.`,
      };
    }
    if (status !== 400) return undefined;
    return {
      outcome: 'refused',
      problem: "Discord refused the message (400). Check the URL's thread_id: a forum channel needs one.",
    };
  },
};
