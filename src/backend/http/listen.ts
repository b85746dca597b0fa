import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { errorCode, errorMessage, UserError } from '../../common/errors.js';
import { MISSING_HOST } from './origins.js';

/** How long a stop waits for requests in progress. Streams never end by themselves. */
const STOP_GRACE_MS = 1500;

export interface Listener {
  /** Reaches it from this machine. */
  url: string;
  close(): Promise<void>;
}

export async function listen(
  handler: RequestListener,
  { host, port }: { host: string; port: number },
): Promise<Listener> {
  // Idle connections outlast a load balancer's usual 60 s, so that it never reuses one just as we close it.
  const timeouts = { keepAliveTimeout: 75_000, requestTimeout: 120_000 };
  const server = createServer({ ...timeouts, requireHostHeader: false }, (request, response) => {
    // Or the answer would be a 400 with no text. Ingest and /healthz need no Host, and the other routes say why they do.
    request.headers.host ||= MISSING_HOST;
    handler(request, response);
  });
  try {
    await once(server.listen({ host, port, backlog: 4096 }), 'listening');
  } catch (error) {
    throw new UserError(
      errorCode(error) === 'EADDRINUSE'
        ? `Port ${port} on ${host} is already in use. Stop the program that has it, or choose another with --port.`
        : `Cannot listen on ${host} port ${port} (${errorMessage(error)}). Check --host and --port.`,
    );
  }
  const bound = server.address() as AddressInfo;
  const address = ['0.0.0.0', '::'].includes(bound.address) ? '127.0.0.1' : bound.address;
  return {
    url: `http://${isIPv6(address) ? `[${address}]` : address}:${bound.port}`,
    async close() {
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      const deadline = setTimeout(() => server.closeAllConnections(), STOP_GRACE_MS);
      await once(server.close(), 'close');
      clearInterval(sweep);
      clearTimeout(deadline);
    },
  };
}
