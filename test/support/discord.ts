import { json } from 'node:stream/consumers';
import { type Answer, serveScripted } from './scripted.js';

export interface Embed {
  title?: string;
  description?: string;
  url?: string;
  color?: number;
  timestamp?: string;
  footer?: { text: string };
  fields?: { name: string; value: string }[];
}

export interface DiscordMessage {
  content?: string;
  embeds?: Embed[];
  allowed_mentions?: { parse?: string[] };
  flags?: number;
}

/** A webhook URL as a user would paste it. Only its id and token are used: posts go to the mock's `apiUrl`. */
export function webhookUrl(id = 1) {
  return ['https://discord.com/api', 'webhooks', id, `token-of-hook-${id}`].join('/');
}

const embedTexts = ({ title, description, footer, fields = [] }: Embed) =>
  [title, description, footer?.text, ...fields.flatMap(({ name, value }) => [name, value])].map((text) => text ?? '');

/** What Discord would refuse with a 400. */
function brokenLimit({ content = '', embeds = [] }: DiscordMessage) {
  const fields = embeds.flatMap((embed) => embed.fields ?? []);
  const limits = {
    'empty message': !content && embeds.length === 0,
    content: content.length > 2000,
    embeds: embeds.length > 10,
    title: embeds.some(({ title = '' }) => title.length > 256),
    description: embeds.some(({ description = '' }) => description.length > 4096),
    url: embeds.some(({ url }) => url !== undefined && !/^https?:\/\/\S+$/.test(url)),
    fields: embeds.some((embed) => (embed.fields?.length ?? 0) > 25),
    field: fields.some(({ name, value }) => !name || !value || name.length > 256 || value.length > 1024),
    'all embeds': embeds.flatMap(embedTexts).join('').length > 6000,
    'lone surrogate': ![content, ...embeds.flatMap(embedTexts)].every((text) => text.isWellFormed()),
  };
  return Object.entries(limits).find(([, broken]) => broken)?.[0];
}

/** Discord's webhook API on loopback, with its size limits and 30 messages a minute, until the test ends. */
export async function startDiscord({ now = Date.now } = {}) {
  const messages: (DiscordMessage & {
    webhookId: string;
    threadId: string | null;
    at: number;
    text: string;
    live: string;
  })[] = [];
  const deleted = new Set<string>();

  function answer(url: URL, userAgent: string, message: DiscordMessage): Answer {
    const [, webhookId = '', token] = /^\/api\/v10\/webhooks\/(\d+)\/([\w-]+)$/.exec(url.pathname) ?? [];
    if (!webhookId || deleted.has(webhookId))
      return { status: 404, body: '{"message":"Unknown Webhook","code":10015}' };
    if (token !== `token-of-hook-${webhookId}`) return { status: 401, body: '{"message":"Invalid Webhook Token"}' };
    if (!/^DiscordBot \(\S+, \S+\)/.test(userAgent)) return { status: 403, body: 'error code: 1010' };
    const broken = brokenLimit(message);
    if (broken) return { status: 400, body: JSON.stringify({ message: `Invalid Form Body: ${broken}`, code: 50035 }) };
    const oldest = messages.filter((sent) => sent.webhookId === webhookId).at(-30);
    if (oldest && oldest.at + 60_000 > now()) {
      return { status: 429, body: JSON.stringify({ retry_after: (oldest.at + 60_000 - now()) / 1000 }) };
    }
    const text = [message.content ?? '', ...(message.embeds ?? []).flatMap(embedTexts)].filter(Boolean).join('\n');
    const live = text.replace(/```.*?```|`.*?`/gs, '');
    messages.push({ ...message, webhookId, threadId: url.searchParams.get('thread_id'), at: now(), text, live });
    return url.searchParams.get('wait') === 'true'
      ? { status: 200, body: `{"id":"${messages.length}"}` }
      : { status: 204 };
  }

  const { origin, ...mock } = await serveScripted(async (request, url) =>
    answer(url, request.headers['user-agent'] ?? '', (await json(request).catch(() => ({}))) as DiscordMessage),
  );

  return {
    ...mock,
    /** For SERVER_DOCTOR_DISCORD_API_URL. */
    apiUrl: `${origin}/api`,
    /** Those that Discord took, each with all its visible `text`, of which `live` is outside code. */
    messages,
    deleteWebhook: (id = 1) => void deleted.add(String(id)),
  };
}
