import { setTimeout as sleep } from 'node:timers/promises';

const REQUESTS_A_SECOND = 6;

const ROUTES = [
  'GET /orders/ID',
  'GET /orders/ID',
  'POST /checkout',
  'GET /products/ID',
  'GET /products/ID',
  'GET /search?q=ID',
  'POST /pictures',
  'GET /cart/ID',
  'POST /cart/ID/items',
  'GET /shipping/quote',
];

/** Through nginx. A failure is the server's to report. */
export async function visit(method, path) {
  const body = method === 'POST' ? 'x'.repeat(2000) : undefined;
  await fetch(`http://127.0.0.1:8080${path}`, { method, body, signal: AbortSignal.timeout(10_000) })
    .then((reply) => reply.text())
    .catch(() => {});
}

/** Visitors come at random, and do not wait for each other. `factor` scales how many. */
export function startTraffic({ next, below, pick }) {
  const traffic = { factor: 1 };
  void (async () => {
    for (;;) {
      await sleep((-Math.log(1 - next()) * 1000) / (REQUESTS_A_SECOND * (traffic.factor || 1)));
      if (traffic.factor > 0)
        void visit(
          ...pick(ROUTES)
            .replace('ID', 1 + below(999))
            .split(' '),
        );
    }
  })();
  return traffic;
}
