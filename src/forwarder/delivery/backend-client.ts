import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { withDeadline } from '../../common/deadline.js';
import { VERSION } from '../../common/package-info.js';
import { readBeginning } from '../../common/read-beginning.js';
import { isLoopbackHost } from '../../common/urls.js';
import { CLOCK_HEADER, type IngestRoute, RECEIPT_HEADER, TOKEN_HEADER, WEBHOOK_HEADER } from '../../protocol/wire.js';
import type { BackendConfig, ForwarderConfig } from '../config/config.js';
import { readToken } from '../config/token.js';
import { isAcknowledgement } from './describe-reply.js';
import { openTransport, type Transport } from './transport.js';

export interface BackendReply {
  status: number;
  /** The beginning of the reply. */
  body: string;
  /** A web page, such as a proxy's sign-in form or another site, is no acknowledgement whatever its status. */
  isWebPage: boolean;
  retryAfterMs?: number;
  /** The backend's clock, to the second. */
  date?: number;
}

type BackendRoute = IngestRoute | 'test-alert' | 'actions';

const MAX_REPLY_BYTES = 16 * 1024;
/** Below this, gzip saves less than a packet. */
const MIN_GZIP_BYTES = 1024;

const compress = promisify(gzip);

/** Makes single attempts, each within the configured deadline. Retrying is the caller's job. */
export class BackendClient {
  /** How many requests have been answered with success. */
  acceptedCount = 0;
  readonly #backend: BackendConfig;
  readonly #headers: Record<string, string>;
  readonly #loopback: boolean;
  /** By origin, since metrics and health may have URLs of their own. */
  readonly #transports = new Map<string, Transport>();
  #gzipOffered = false;

  constructor({ backend, discordWebhookUrl }: Pick<ForwarderConfig, 'backend' | 'discordWebhookUrl'>) {
    this.#backend = backend;
    this.#headers = {
      'content-type': 'application/json',
      'user-agent': `server-doctor-forwarder/${VERSION}`,
      [TOKEN_HEADER]: backend.token,
      ...(discordWebhookUrl && { [WEBHOOK_HEADER]: discordWebhookUrl }),
    };
    this.#loopback = isLoopbackHost(new URL(backend.url).hostname);
    for (const origin of new Set(Object.values(backend.routes).map((url) => new URL(url).origin))) {
      this.#transports.set(origin, openTransport(new URL(origin), backend.ca));
    }
  }

  /** Resolves for any HTTP status, and rejects when there is no reply. */
  async post(
    route: BackendRoute,
    body: Buffer | string,
    signal?: AbortSignal,
    timeoutMs: number = this.#backend.timeoutMs,
  ): Promise<BackendReply> {
    const reply = await withDeadline(timeoutMs, signal, (attempt) => this.#request(route, body, attempt));
    if (reply.status === 401 || reply.status === 403) this.#rereadToken();
    if (isAcknowledgement(reply)) this.acceptedCount++;
    return reply;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#transports.values()].map((transport) => transport.close()));
  }

  async #request(route: BackendRoute, body: Buffer | string, signal: AbortSignal): Promise<BackendReply> {
    const { routes } = this.#backend;
    const url =
      route === 'test-alert' || route === 'actions' ? new URL(route, routes.heartbeat) : new URL(routes[route]);
    const compressed = this.#gzipOffered && !this.#loopback && body.length >= MIN_GZIP_BYTES;
    const payload = compressed ? await compress(body, { level: 1 }) : body;
    const response = await (this.#transports.get(url.origin) as Transport).post(url, {
      headers: {
        ...this.#headers,
        [CLOCK_HEADER]: String(Date.now()),
        ...(compressed && { 'content-encoding': 'gzip' }),
      },
      body: payload,
      signal,
    });
    const { statusCode: status, headers } = response;
    // Follows the latest reply, so that a backend replaced by one without gzip gets plain bodies on the next attempt.
    this.#gzipOffered = /\bgzip\b/i.test(String(headers['accept-encoding']));
    if (headers[RECEIPT_HEADER]) this.#headers[RECEIPT_HEADER] = String(headers[RECEIPT_HEADER]);
    const text = await readBeginning(response.body, MAX_REPLY_BYTES);
    return {
      status,
      body: text,
      isWebPage: text.trimStart().startsWith('<'),
      retryAfterMs: parseRetryAfter(String(headers['retry-after'])),
      date: Date.parse(String(headers.date)) || undefined,
    };
  }

  #rereadToken(): void {
    const { tokenFile } = this.#backend;
    try {
      if (tokenFile) this.#headers[TOKEN_HEADER] = readToken(tokenFile);
    } catch {
      // The file may be half replaced; the next refusal reads it again.
    }
  }
}

function parseRetryAfter(value: string): number | undefined {
  const waitMs = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(waitMs, 0);
}
