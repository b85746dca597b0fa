import { formatDuration, plural } from '../../common/format.js';
import { parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import type { QueuedNotice } from '../alerts/notice.js';
import type { TestAlertAnswer } from '../api-types.js';
import type { BackendContext } from '../context.js';
import { coversServer } from '../server-globs.js';
import { type Channel, type Destination, listChannels, moveChannel } from '../store/channels/channels.js';
import type { Server } from '../store/schema.js';
import { INVALID_WEBHOOK, NO_WEBHOOK, recordHealth } from './health.js';
import { postNotices } from './post.js';
import { SERVICES } from './services.js';

/** For a forwarder, which may try its own webhook but not the channels that other servers share. */
export async function sendTestAlert(
  context: BackendContext,
  server: Server,
  header: string | undefined,
): Promise<TestAlertAnswer> {
  const url = header ?? server.webhook;
  if (url && parseDiscordWebhook(url)) return postTest(context, { kind: 'discord', url }, server.name, server.name);
  if (url) return { delivered: false, message: INVALID_WEBHOOK };
  const channels = (await listChannels(context.store.db)).filter(({ servers }) => coversServer(servers, server.name));
  const message = `This forwarder has no webhook of its own. Its alerts go to ${plural(channels.length, 'channel')}, which an admin can try with: server-doctor-forwarder channel test`;
  return { delivered: false, message: channels.length > 0 ? message : NO_WEBHOOK };
}

export function testChannel(context: BackendContext, channel: Channel): Promise<TestAlertAnswer> {
  return postTest(context, channel, null, channel.servers.join(', ') || 'all servers');
}

/** Skips the outbox, because the caller waits for the answer. A success resumes a channel that was stopped. */
async function postTest(
  context: BackendContext,
  destination: Destination,
  serverName: string | null,
  servers: string,
): Promise<TestAlertAnswer> {
  const { db } = context.store;
  const now = context.now();
  const notice: QueuedNotice = {
    id: 0,
    serverName,
    phase: 'past',
    severity: 'warning',
    kind: 'test',
    headline: 'This is a test',
    detail: `Alerts for ${servers} will come to this channel.`,
    since: now,
    createdAt: now,
  };
  const { problem, waitMs, movedTo } = await postNotices(context, destination, [notice]);
  if (movedTo) {
    await moveChannel(db, destination.url, movedTo);
    return { delivered: false, message: `${problem} It is saved: test again.` };
  }
  // Only an admin's failed test is kept: a forwarder could otherwise fill the store with URLs.
  if (!problem || serverName === null) {
    const change = problem ? { problem } : { problem, failures: 0, stopped: 0 as const };
    await db.transaction().execute((transaction) => recordHealth(transaction, destination.url, change, now));
  }
  if (!problem) return { delivered: true, message: `${SERVICES[destination.kind].label} took the test alert.` };
  return { delivered: false, message: problem + (waitMs ? ` Try again in ${formatDuration(waitMs)}.` : '') };
}
