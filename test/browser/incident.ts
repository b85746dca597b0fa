import { MINUTE_MS } from '../../src/common/time.js';
import type { TestBackend } from '../support/backend.js';
import { GB } from '../support/quantities.js';

export const APP_FRAME = 'com.shop.order.OrderRepository.save(OrderRepository.java:88)';

const header = (ts: number, level: string, logger: string) =>
  `${new Date(ts).toISOString()} ${level.padStart(5)} 1 --- [nio-8080-exec-4] c.s.${logger} :`;

export const poolTrace = (
  ts: number,
  order: number,
) => `${header(ts, 'ERROR', 'order.OrderController')} Could not place order ${order}
org.springframework.jdbc.CannotGetJdbcConnectionException: Failed to obtain JDBC Connection
\tat org.springframework.jdbc.datasource.DataSourceUtils.getConnection(DataSourceUtils.java:84)
\tat ${APP_FRAME}
\tat com.shop.order.OrderController.place(OrderController.java:41)
\tat org.apache.catalina.core.ApplicationFilterChain.doFilter(ApplicationFilterChain.java:149)
Caused by: java.sql.SQLTransientConnectionException: HikariPool-1 - Connection is not available, request timed out after 30000ms
\tat com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:181)
\t... 12 more`;

/** A backend's clock that a test can set back, to give it a past. */
export function rewindableClock() {
  const clock = { behindMs: 0, now: () => Date.now() - clock.behindMs };
  return clock;
}

/** An hour of `shop-api`: a hole in its data half an hour ago, and for the last 8 minutes an exhausted pool. */
export async function stageIncident(backend: TestBackend, clock: ReturnType<typeof rewindableClock>) {
  clock.behindMs = 75 * MINUTE_MS;
  const server = await backend.register('shop-api');
  for (let ago = 75; ago >= 0; ago -= 0.5) {
    if (ago > 28 && ago < 34) continue;
    clock.behindMs = ago * MINUTE_MS;
    const ts = clock.now();
    const order = 7000 - ago * 2;
    const broken = ago <= 8;
    const wave = Math.sin(ago) + Math.sin(ago * 2.7);
    const traces = Array.from({ length: broken ? Math.round(12 + wave * 2) : 0 }, () => poolTrace(ts, order));
    await server.logs([
      {
        message: `${header(ts, 'INFO', 'cart.CartController')} 장바구니 ${order} viewed`,
        source: '/var/log/shop/app.log',
      },
      { level: 'WARN', message: `${header(ts, 'WARN', 'cache.PriceCache')} Price of item ${order} is stale` },
      ...traces.map((message) => ({ level: 'ERROR' as const, message })),
    ]);
    await server.metrics({
      cpuUsage: (broken ? 0.6 : 0.22) + wave * 0.03,
      memoryUsed: Math.round((2 + wave * 0.03) * GB),
      memoryMax: 4 * GB,
      disks: [{ mount: '/', usedBytes: 17 * GB, totalBytes: 40 * GB }],
    });
    await server.health(
      ago <= 5
        ? { status: 'DOWN', httpStatus: 503, latencyMs: 900, message: 'HTTP 503: db is DOWN' }
        : { latencyMs: Math.round(40 + wave * 8) },
    );
  }
  const running = { state: 'running', health: null, restarts: 0, oomKilled: false, exitCode: null, finishedAt: null };
  await server.heartbeat({
    lagBytes: 2048,
    losses: [
      {
        reason: 'a rotated file was deleted before it was read',
        count: 1,
        bytes: 40_960,
        lastAt: clock.now() - 31 * MINUTE_MS,
      },
    ],
    containers: [
      {
        ...running,
        name: 'shop-app',
        image: 'shop:1.42',
        health: 'unhealthy',
        startedAt: clock.now() - 300 * MINUTE_MS,
      },
      { ...running, name: 'shop-db', image: 'postgres:17', startedAt: clock.now() - 9000 * MINUTE_MS },
    ],
  });
  return server;
}
