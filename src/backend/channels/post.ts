import { unescape as unescapeQuery } from 'node:querystring';
import { withDeadline } from '../../common/deadline.js';
import { printable } from '../../common/format.js';
import { describeNetworkError } from '../../common/network-error.js';
import { VERSION } from '../../common/package-info.js';
import { dispatcherFor } from '../../common/proxy.js';
import { readBeginning } from '../../common/read-beginning.js';
import { HOUR_MS } from '../../common/time.js';
import type { QueuedNotice } from '../alerts/notice.js';
import type { BackendContext } from '../context.js';
import type { Destination } from '../store/channels/channels.js';
import type { ChannelService, PostAttempt, ServiceReply } from './service.js';
import { SERVICES } from './services.js';

export const POST_TIMEOUT_MS = 8000;

const MAX_REPLY_BYTES = 16 * 1024;

export interface PostResult {
  outcome: PostAttempt['outcome'];
  /** The cause and the fix. It never holds a part of the URL. */
  problem: string | null;
  /** How long the service asked us to wait before the next post. */
  waitMs: number;
  movedTo?: string;
}

/** Posts one message, in a single attempt. It never throws. */
export async function postNotices(
  { options, publicUrl }: BackendContext,
  destination: Pick<Destination, 'kind' | 'url'>,
  notices: QueuedNotice[],
  headlineOnly: boolean = false,
): Promise<PostResult> {
  const service = SERVICES[destination.kind];
  const url = new URL(destination.url);
  try {
    const message = service.render(notices, { url, publicUrl: publicUrl(), headlineOnly });
    const reply = await postJson(service.endpoint?.(url, options) ?? url, message, service.headers);
    const { outcome, problem, waitSeconds, movedTo } = service.interpret(reply, url) ?? interpretStatus(reply, service);
    const limited = outcome === 'rate_limited' ? `${service.label} is limiting the rate of messages (429).` : null;
    return {
      outcome,
      problem: problem ? withoutUrl(problem, url) : limited,
      waitMs: outcome === 'gone' ? 0 : parseRetryAfter(waitSeconds ?? reply.headers['retry-after']),
      movedTo: movedTo?.href,
    };
  } catch (error) {
    const cause = withoutUrl(describeNetworkError(error), url);
    return { outcome: 'failed', problem: `${service.label} could not be reached (${cause}).`, waitMs: 0 };
  }
}

/** Redirects are not followed. Alerts are rare, so each post opens its own connection. */
async function postJson(url: URL, message: object, extraHeaders: ChannelService['headers']): Promise<ServiceReply> {
  const credentials = Buffer.from(unescapeQuery(`${url.username}:${url.password}`)).toString('base64');
  const dispatcher = dispatcherFor(url);
  try {
    return await withDeadline(POST_TIMEOUT_MS, undefined, async (signal) => {
      // A request's own signal does not end the wait for a connection or a proxy's tunnel.
      signal.addEventListener('abort', () => void dispatcher.destroy(signal.reason));
      const { statusCode, headers, body } = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          'user-agent': `server-doctor-forwarder/${VERSION}`,
          ...((url.username || url.password) && { authorization: `Basic ${credentials}` }),
          ...extraHeaders,
        },
        body: JSON.stringify(message),
      });
      // The status alone says that it was taken, so a body that is cut off must not cause a repeat.
      return { status: statusCode, headers, body: await readBeginning(body, MAX_REPLY_BYTES).catch(() => '') };
    });
  } finally {
    void dispatcher.destroy();
  }
}

function interpretStatus({ status }: ServiceReply, { label }: ChannelService): PostAttempt {
  if (status < 300) return { outcome: 'sent' };
  if (status === 429) return { outcome: 'rate_limited' };
  const advice = status < 400 ? ' Redirects are not followed: use the URL that it leads to.' : '';
  return { outcome: 'failed', problem: `${label} answered ${status}.${advice}` };
}

/** Seconds, or the date that Retry-After may give instead. */
function parseRetryAfter(given: unknown): number {
  const waitMs = Number(given) * 1000 || Date.parse(String(given).replace(/^[\d.]+$/, '')) - Date.now() || 0;
  return Math.min(Math.max(Math.ceil(waitMs), 0), HOUR_MS);
}

/** An error or a reply may quote the URL. Even its host can be the secret, as with many webhook services. */
function withoutUrl(text: string, url: URL): string {
  const pieces = url.href.split(/[/?&=:@]/).filter((piece) => piece.length >= 10);
  return [url.hostname, ...pieces].reduce((left, piece) => left.replaceAll(piece, '…'), printable(text));
}
