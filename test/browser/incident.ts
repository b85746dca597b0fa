import { MINUTE_MS } from '../../src/common/time.js';
import type { TestBackend } from '../support/backend.js';
import { GB } from '../support/quantities.js';

export const APP_FRAME = 'com.shop.order.OrderRepository.save(OrderRepository.java:88)';

const header = (ts: number, level: string, logger: string) =>
  `${new Date(ts).toISOString()} ${level.padStart(5)} 1 --- [nio-8080-exec-4] c.s.${logger} :`;

export const poolTrace = (
  ts: number,
  order: number,
) => `${header(ts, 'ERROR', 'order.OrderController')} Could not place order ${order} requestId=req-${order}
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

/** An hour of `shop-api`: a hole in its data half an hour ago, and a deploy, and for the last 8 minutes an exhausted pool. */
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
    const version = { 75: '1.41.0', 9: '1.42.0' }[ago];
    const start = `${header(ts, 'INFO', 'Shop')} Starting ShopApplication v${version} using Java 21 with PID 1`;
    const source = '/var/log/shop/app.log';
    await server.logs([
      ...(version ? [{ message: start, source }] : []),
      { message: `${header(ts, 'INFO', 'web.AccessLog')} POST /checkout -> 200 in ${broken ? 900 : 12} ms`, source },
      {
        message: `${header(ts, 'INFO', 'cart.CartController')} 장바구니 ${order} viewed`,
        source,
      },
      { level: 'WARN', message: `${header(ts, 'WARN', 'cache.PriceCache')} Price of item ${order} is stale` },
      ...traces.map((message) => ({ level: 'ERROR' as const, message, source })),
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

/** Thirty servers. `orders-db` stopped answering 50 s ago, and `api` 10 s after it. */
export async function stageFleet(backend: TestBackend, clock: ReturnType<typeof rewindableClock>) {
  clock.behindMs = 80_000;
  const [db, api] = [await backend.register('orders-db'), await backend.register('api')];
  const others = [];
  for (let number = 28; number >= 1; number--) others.push(await backend.register(`web-${number}`));
  const failure = { status: 'DOWN', httpStatus: 503, message: 'HTTP 503' } as const;
  for (let ago = 80; ago >= 0; ago -= 10) {
    clock.behindMs = ago * 1000;
    await db.health(ago <= 50 ? failure : {});
    await api.health(ago <= 40 ? failure : {});
  }
  await Promise.all(others.map((server) => server.health()));
}
