import { once } from 'node:events';
import { appendFileSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { MINUTE_MS } from '../common/time.js';
import { failedCheckout, slowDatabase, slowProductList, traffic } from './shop-log.js';

interface SampleAppOptions {
  /** Without one, it logs to stdout. */
  logFile?: string;
  host: string;
  port: number;
}

interface SampleApp {
  healthUrl: string;
  stop(): Promise<void>;
}

const TICK_MS = 250;
const ROTATE_BYTES = 5 * 1024 * 1024;

// The incident comes back each cycle, so that a demo left running still has one in its last hour.
const CYCLE_MS = 20 * MINUTE_MS;
const SLOW_QUERY_AT_MS = 500;
const FAILURES_AT_MS = 1500;
const RECOVERY_AT_MS = 5 * MINUTE_MS;

/** By then a dozen checkouts have failed. */
export const INCIDENT_UNDER_WAY_MS: number = FAILURES_AT_MS + 4000;

/** A pretend Spring Boot shop: a slow report holds every database connection, so pages are slow and checkouts fail. */
export async function startSampleApp({ logFile, host, port }: SampleAppOptions): Promise<SampleApp> {
  const startedAt = Date.now();
  const isPast = (momentMs: number): boolean => {
    const elapsed = (Date.now() - startedAt) % CYCLE_MS;
    return elapsed >= momentMs && elapsed < RECOVERY_AT_MS;
  };

  const server = createServer((request, response) => {
    if (request.url !== '/actuator/health') return void response.writeHead(404).end();
    const answer = (): void =>
      void response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"UP"}');
    setTimeout(answer, isPast(FAILURES_AT_MS) ? 300 + Math.random() * 200 : 0);
  });
  await once(server.listen(port, host), 'listening');

  if (logFile) mkdirSync(dirname(logFile), { recursive: true });
  let tick = 0;
  const timer = setInterval(() => {
    const now = Date.now();
    tick += 1;
    let text = tick % 4 === 0 ? traffic(now, tick / 4) : '';
    if (isPast(SLOW_QUERY_AT_MS) && tick % 20 === 3) text += slowDatabase(now);
    if (isPast(FAILURES_AT_MS)) text += failedCheckout(now) + slowProductList(now);
    if (!logFile) return void process.stdout.write(text);
    appendFileSync(logFile, text);
    if (statSync(logFile).size > ROTATE_BYTES) renameSync(logFile, `${logFile}.1`);
  }, TICK_MS);

  return {
    healthUrl: `http://${host}:${(server.address() as AddressInfo).port}/actuator/health`,
    async stop() {
      clearInterval(timer);
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
