import { Hono } from 'hono';
import { z } from 'zod';
import { printable } from '../../common/format.js';
import { isPublicPlainHttp, parseHttpUrl } from '../../common/urls.js';
import { WEBHOOK_HEADER } from '../../protocol/wire.js';
import type { ChannelKind, ChannelView } from '../api-types.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { requireRole } from '../http/auth.js';
import { serverGlobs } from '../http/fields.js';
import { requireIngestToken } from '../http/ingest-auth.js';
import { requireServer } from '../http/known-server.js';
import { readJson } from '../http/read-json.js';
import {
  type Channel,
  createChannel,
  listChannels,
  readPostingState,
  removeChannel,
} from '../store/channels/channels.js';
import { countWaitingFor } from '../store/channels/outbox.js';
import { isBroken } from './health.js';
import { SERVICES } from './services.js';
import { sendTestAlert, testChannel } from './test-alert.js';

const MAX_CHANNELS = 100;
const MAX_URL_LENGTH = 2000;
const KINDS = Object.keys(SERVICES) as ChannelKind[];

const kindRule = `must be one of ${KINDS.join(', ')}`;
const newChannel = z.strictObject({
  kind: z.string(kindRule).trim().toLowerCase().pipe(z.enum(KINDS, kindRule)),
  url: z.string().trim(),
  servers: serverGlobs,
  name: z
    .string()
    .max(60)
    .overwrite((name) => printable(name).replace(/\s+/g, ' ').trim().toWellFormed())
    .default(''),
});

export function channelRoutes(context: BackendContext): Hono {
  const { db } = context.store;
  const admin = requireRole(context, 'admin');

  async function view({ url, ...channel }: Channel): Promise<ChannelView> {
    const state = await readPostingState(db, url);
    const waiting = await countWaitingFor(db, channel.id);
    return { ...channel, problem: state?.problem ?? null, broken: isBroken(state), waiting };
  }

  async function requireChannel(id: string): Promise<Channel> {
    const channel = (await listChannels(db)).find((known) => String(known.id) === id);
    if (channel) return channel;
    throw new ApiError(404, 'No channel has this id. See them with: server-doctor-forwarder channel list');
  }

  return new Hono()
    .get('/api/channels', admin, async (c) =>
      c.json({ channels: await Promise.all((await listChannels(db)).map(view)) }),
    )
    .post('/api/channels', admin, async (c) => {
      const given = await readJson(c, newChannel);
      const url = requireUrl(given.kind, given.url);
      if ((await listChannels(db)).length >= MAX_CHANNELS) {
        throw new ApiError(409, `There are ${MAX_CHANNELS} channels, which is the limit. Remove one first.`);
      }
      const channel = await createChannel(db, { ...given, url, createdAt: context.now() });
      if (channel) return c.json(await view(channel));
      throw new ApiError(409, 'A channel has this URL already. To change its servers, remove it and add it again.');
    })
    .post('/api/channels/:id/test', admin, async (c) =>
      c.json(await testChannel(context, await requireChannel(c.req.param('id')))),
    )
    .post('/api/servers/:name/ingest/test-alert', requireIngestToken(context), async (c) => {
      const server = await requireServer(context, c.get('server').name);
      return c.json(await sendTestAlert(context, server, c.req.header(WEBHOOK_HEADER)));
    })
    .delete('/api/channels/:id', admin, async (c) => {
      const channel = await requireChannel(c.req.param('id'));
      await removeChannel(db, channel);
      return c.json({ id: channel.id });
    });
}

function requireUrl(kind: ChannelKind, text: string): string {
  const service = SERVICES[kind];
  const url = parseHttpUrl(text);
  if (!url || !service.acceptsUrl(url)) throw new ApiError(400, `url: must have the form ${service.urlForm}`);
  if (url.href.length > MAX_URL_LENGTH) throw new ApiError(400, `url: must have at most ${MAX_URL_LENGTH} characters`);
  // The team's own receiver may have no certificate. The chat services all do.
  if (kind !== 'webhook' && isPublicPlainHttp(url)) {
    throw new ApiError(400, 'url: must begin with https://, since it is a secret');
  }
  return url.href;
}
