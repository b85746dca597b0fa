import type { IncomingHttpHeaders } from 'node:http';
import { readProxy } from '../../common/proxy-variable.js';
import type { BackendConfig } from '../config/config.js';
import { httpModuleFor, httpRequest } from '../http-request.js';

/** Under the 5 s after which many servers close an idle connection, so that no request meets one as it closes. */
const IDLE_MS = 4000;

interface Post {
  headers: Record<string, string>;
  body: Buffer | string;
  signal: AbortSignal;
}

interface Reply {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Uint8Array>;
}

/** The connections to one origin. */
export interface Transport {
  post(url: URL, request: Post): Promise<Reply>;
  close(): Promise<void>;
}

/** Node 20 has no proxy support, so a proxy needs undici. Loading that costs 5 MB, or 17 MB on Node 24. */
export function openTransport(origin: URL, ca: BackendConfig['ca']): Transport {
  return readProxy(origin) ? proxied(origin, ca) : direct(origin, ca);
}

function direct(origin: URL, ca: BackendConfig['ca']): Transport {
  const agent = new (httpModuleFor(origin).Agent)({ keepAlive: true, timeout: IDLE_MS, ca });
  return {
    async post(url: URL, { headers, body, signal }: Post): Promise<Reply> {
      const response = await httpRequest(url, { method: 'POST', headers, signal, agent }, body);
      return { statusCode: response.statusCode as number, headers: response.headers, body: response };
    },
    close: async (): Promise<void> => agent.destroy(),
  };
}

function proxied(origin: URL, ca: BackendConfig['ca']): Transport {
  const dispatcher = import('../../common/proxy.js').then(({ dispatcherFor }) => dispatcherFor(origin, { ca }));
  return {
    post: async (url: URL, request: Post): Promise<Reply> =>
      (await dispatcher).request({ origin: url.origin, path: url.pathname + url.search, method: 'POST', ...request }),
    close: async (): Promise<void> => (await dispatcher).destroy(),
  };
}
