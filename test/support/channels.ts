import { json } from 'node:stream/consumers';
import { startDiscord, webhookUrl } from './discord.js';
import { type Answer, serveScripted } from './scripted.js';

type Json = ReturnType<typeof JSON.parse>;

/** What a reader sees of a message, and the part of that which the service would format, link or ping. */
interface Taken {
  text: string;
  live: string;
  body: Json;
  at: number;
}

const decode = (text: string) => text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

/** `judge` gives a refusal, or what was taken. */
async function startService(
  now: () => number,
  success: string,
  judge: (body: Json, url: URL, taken: Taken[]) => Answer | Pick<Taken, 'text' | 'live'>,
) {
  const messages: (Taken & { authorization?: string })[] = [];
  const mock = await serveScripted(async (request, url) => {
    const body = await json(request);
    const result = judge(body, url, messages);
    if ('status' in result) return result;
    messages.push({ ...result, body, at: now(), authorization: request.headers.authorization });
    return { status: 200, body: success };
  });
  return { ...mock, messages };
}

/** Slack's incoming webhook: 50 blocks, 3,000 characters in a section, and one message a second. */
export async function startSlack({ now = Date.now } = {}) {
  const path = '/services/T01/B02/secret-of-slack';
  const mock = await startService(now, 'ok', ({ text, blocks = [] }, url, taken) => {
    if (url.pathname !== path) return { status: 404, body: 'no_service' };
    if (!text && blocks.length === 0) return { status: 400, body: 'no_text' };
    const sections: string[] = blocks.map((block) => block.text.text);
    if (blocks.length > 50 || sections.some((section) => !section || section.length > 3000)) {
      return { status: 400, body: 'invalid_blocks' };
    }
    if (now() - (taken.at(-1)?.at ?? 0) < 1000) return { status: 429, headers: { 'retry-after': '1' } };
    const all = sections.join('\n');
    // Code does not disarm what is in angle brackets, nor, without `verbatim`, a bare URL.
    const bracketed = all.match(/<.*?>/g) ?? [];
    const outsideCode = all.replace(/```.*?```|`.*?`/gs, '');
    const live = blocks.every((block) => block.text.verbatim) ? outsideCode + bracketed.join('') : all;
    return { text: decode(all), live };
  });
  return { ...mock, url: mock.origin + path };
}

/** Telegram's sendMessage: strict HTML, 4,096 characters, one message a second and 20 a minute. */
export async function startTelegram({ now = Date.now } = {}) {
  const path = '/bot123456:secret-of-telegram/sendMessage';
  const refuse = (status: number, description: string, parameters?: object) => ({
    status,
    body: JSON.stringify({ ok: false, error_code: status, description, parameters }),
  });
  const mock = await startService(now, '{"ok":true}', ({ chat_id, text, parse_mode }, url, taken) => {
    if (url.pathname !== path) return refuse(401, 'Unauthorized');
    if (chat_id === '-5') return refuse(400, 'Bad Request: group chat was upgraded', { migrate_to_chat_id: -1005 });
    if (!['-1001', '-1005'].includes(chat_id)) return refuse(400, 'Bad Request: chat not found');
    const bare = text.replace(/<(b|code|pre|a)(?: href="[^"<>]*")?>([^<>]*)<\/\1>/g, '$2');
    if (parse_mode !== 'HTML' || /[<>]|&(?!amp;|lt;|gt;)/.test(bare) || !text.isWellFormed()) {
      return refuse(400, "Bad Request: can't parse entities");
    }
    if (decode(bare).length > 4096) return refuse(400, 'Bad Request: message is too long');
    const waitMs = Math.max((taken.at(-1)?.at ?? 0) + 1000, (taken.at(-20)?.at ?? 0) + 60_000) - now();
    if (waitMs > 0) return refuse(429, 'Too Many Requests', { retry_after: Math.ceil(waitMs / 1000) });
    return { text: decode(bare), live: text.replace(/<(code|pre)>[^<]*<\/\1>/g, '') };
  });
  return { ...mock, url: `${mock.origin}${path}?chat_id=-1001` };
}

/** A team's own receiver, with a limit of 100 KB on a body. */
export async function startWebhook({ now = Date.now } = {}) {
  const path = '/hooks/secret-of-webhook';
  const mock = await startService(now, '', (body, url) => {
    const text = JSON.stringify(body);
    if (url.pathname !== path) return { status: 404 };
    return Buffer.byteLength(text) > 100 * 1024 ? { status: 413 } : { text, live: '' };
  });
  return { ...mock, url: mock.origin + path };
}

/** A mock of each kind, until the test ends. Give the backend `discord.apiUrl`. */
export async function startChannelMocks(options: { now?: () => number } = {}) {
  return {
    discord: { ...(await startDiscord(options)), url: webhookUrl(9) },
    slack: await startSlack(options),
    telegram: await startTelegram(options),
    webhook: await startWebhook(options),
  };
}
