import type { QueuedNotice } from '../alerts/notice.js';
import { composeMessage, escapeHtml, MAX_NOTICES, type Markup, utcTime, withoutBackticks } from './message.js';
import type { ChannelService, PostAttempt, RenderOptions, ServiceReply } from './service.js';

/** Slack reads `<!channel>` and `<url|text>` inside code too, unless the brackets are entities. */
const escapeCode = (text: string): string => escapeHtml(withoutBackticks(text));

const markup: Markup = {
  code: (text) => `\`${escapeCode(text)}\``,
  codeBlock: (lines) => ['```', ...lines.map(escapeCode), '```'].join('\n'),
  bold: (name) => `*${name}*`,
  link: (label, url) => `<${escapeHtml(url)}|${label}>`,
  time: (epochMs) => `<!date^${Math.floor(epochMs / 1000)}^{date_short_pretty} {time_secs}|${utcTime(epochMs)}>`,
  maxPartLength: 3000,
  maxLength: 8000,
};

/** `verbatim` stops Slack from making links and mentions of bare text. */
const section = (text: string): object => ({ type: 'section', text: { type: 'mrkdwn', text, verbatim: true } });

export const slack: ChannelService = {
  label: 'Slack',
  urlForm: 'https://hooks.slack.com/services/TEAM/BOT/SECRET',
  acceptsUrl: (url) => url.hostname === 'hooks.slack.com' || !/(?:^|\.)slack\.com$/.test(url.hostname),
  gapMs: 1000,
  maxNotices: MAX_NOTICES,

  render(notices: QueuedNotice[], { publicUrl, headlineOnly }: RenderOptions): object {
    const { summary, parts } = composeMessage(notices, publicUrl, markup);
    return {
      // Beside blocks, this is only the notification.
      text: summary,
      blocks: [summary, ...(headlineOnly ? [] : parts.map(({ text }) => text))].map(section),
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
    };
  },

  interpret({ status, body }: ServiceReply): PostAttempt | undefined {
    const reason = /^[a-z_]{1,60}$/.test(body) ? `${status} ${body}` : status;
    if (status === 400) return { outcome: 'refused', problem: `Slack refused the message (${reason}).` };
    // A 403 without a Slack error code comes from a proxy, and may be temporary.
    if (status !== 404 && status !== 410 && (status !== 403 || reason === status)) return undefined;
    return {
      outcome: 'gone',
      problem: `Slack no longer takes messages at this URL (${reason}). Restore its channel, or make a new webhook.`,
    };
  },
};
