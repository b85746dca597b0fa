import { clip } from '../../common/format.js';
import { parseJson } from '../../common/parse-json.js';
import type { QueuedNotice } from '../alerts/notice.js';
import { composeMessage, escapeHtml, MAX_NOTICES, type Markup, utcTime } from './message.js';
import type { ChannelService, PostAttempt, RenderOptions, ServiceReply } from './service.js';

const BOT_PATH = /(\/bot[^/]+)(?:\/sendMessage)?\/?$/i;

interface TelegramError {
  description?: unknown;
  parameters?: { retry_after?: unknown; migrate_to_chat_id?: unknown };
}

const markup: Markup = {
  code: (text) => `<code>${escapeHtml(text)}</code>`,
  codeBlock: (lines) => `<pre>${escapeHtml(lines.join('\n'))}</pre>`,
  bold: (name) => `<b>${name}</b>`,
  link: (label, url) => `<a href="${escapeHtml(url).replaceAll('"', '%22')}">${label}</a>`,
  time: utcTime,
  // Of 4,096 characters in a message, the summary takes at most 700.
  maxPartLength: 3350,
  maxLength: 3350,
};

export const telegram: ChannelService = {
  label: 'Telegram',
  urlForm: 'https://api.telegram.org/botTOKEN/sendMessage?chat_id=CHAT',
  acceptsUrl: (url) => BOT_PATH.test(url.pathname) && Boolean(url.searchParams.get('chat_id')),
  // A group takes 20 messages a minute.
  gapMs: 3000,
  maxNotices: MAX_NOTICES,

  endpoint(url: URL): URL {
    return Object.assign(new URL(url), { pathname: url.pathname.replace(BOT_PATH, '$1/sendMessage'), search: '' });
  },

  render(notices: QueuedNotice[], { url, publicUrl, headlineOnly }: RenderOptions): object {
    const { summary, parts, quiet } = composeMessage(notices, publicUrl, markup);
    return {
      chat_id: url.searchParams.get('chat_id'),
      message_thread_id: Number(url.searchParams.get('message_thread_id')) || undefined,
      text: [summary, ...(headlineOnly ? [] : parts.map(({ text }) => text))].join('\n\n'),
      parse_mode: 'HTML',
      link_preview_options: { is_disabled: true },
      disable_notification: quiet,
    };
  },

  interpret({ status, body }: ServiceReply, url: URL): PostAttempt | undefined {
    const { description, parameters } = parseJson<TelegramError>(body) ?? {};
    if (status === 429) return { outcome: 'rate_limited', waitSeconds: parameters?.retry_after };
    if (typeof parameters?.migrate_to_chat_id === 'number') {
      const movedTo = new URL(url);
      movedTo.searchParams.set('chat_id', String(parameters.migrate_to_chat_id));
      return { outcome: 'failed', problem: 'The Telegram group became a supergroup, with a new chat_id.', movedTo };
    }
    // A reply without a description comes from a proxy, and may be temporary.
    if (typeof description !== 'string' || ![400, 401, 403, 404].includes(status)) return undefined;
    const fix = status === 401 || status === 404 ? "the bot's token" : 'the chat_id, and that the bot may post there';
    return {
      outcome: status === 400 ? 'refused' : 'gone',
      problem: `Telegram answered ${status} (${clip(description, 150)}). Check ${fix}.`,
    };
  },
};
