interface DiscordWebhook {
  id: string;
  token: string;
  threadId?: string;
}

const HOSTS = new Set(['discord.com', 'ptb.discord.com', 'canary.discord.com', 'discordapp.com']);
const PATH = /^\/api(?:\/v\d+)?\/webhooks\/(\d{1,20})\/([\w-]{1,200})\/?$/;

export const DISCORD_WEBHOOK_FORM = 'https://discord.com/api/webhooks/ID/TOKEN';

/** Undefined for anything but one of Discord's own webhook URLs. */
export function parseDiscordWebhook(text: string): DiscordWebhook | undefined {
  const url = URL.parse(text);
  if (url?.protocol !== 'https:' || !HOSTS.has(url.host) || url.username || url.password) return undefined;
  const [, id, token] = PATH.exec(url.pathname) ?? [];
  if (!id || !token) return undefined;
  const threadId = url.searchParams.get('thread_id');
  if (threadId === null) return { id, token };
  return /^\d{1,20}$/.test(threadId) ? { id, token, threadId } : undefined;
}
