import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { runCli, startCli } from '../support/cli.js';
import { serve } from '../support/http.js';
import { scratchFolder } from '../support/scratch.js';

/** Answers as the earlier Spring backend does: 500 for an unknown route, malformed JSON or a wrong health token. */
async function earlierBackend() {
  const stored: Record<string, object[]> = { logs: [], metrics: [], health: [] };
  const unknownRoutes: string[] = [];
  const url = await serve(async (request, response) => {
    const [, server, route = ''] = /^\/api\/servers\/([^/]+)\/ingest\/(\w+)$/.exec(request.url ?? '') ?? [];
    const body = await text(request)
      .then(JSON.parse)
      .catch(() => undefined);
    if (!stored[route]) unknownRoutes.push(route);
    if (!stored[route] || !body) return response.writeHead(500).end('{"message":"Internal Server Error"}');
    if (server !== 'shop-api') return response.writeHead(404).end();
    if (request.headers['x-mcp-token'] !== 'old-token') return response.writeHead(route === 'health' ? 500 : 401).end();
    stored[route].push(...[body].flat());
    response.end(route === 'logs' ? JSON.stringify({ serverName: server, acceptedCount: body.length }) : 'ok');
  });
  return { ingestUrl: `${url}/api/servers/shop-api/ingest`, stored, unknownRoutes };
}

test("the earlier forwarder's variables deliver logs, metrics and health to the earlier backend", async () => {
  const { ingestUrl, stored, unknownRoutes } = await earlierBackend();
  const folder = scratchFolder({ 'application.log': '2027-01-02T03:04:05.678+09:00  INFO 1 --- [main] App : up\n' });
  const app = await serve((_, response) => response.end('{"status":"UP","measurements":[{"value":0.5}]}'));
  const env = {
    MCP_LOG_INGEST_URL: `${ingestUrl}/logs`,
    MCP_METRIC_INGEST_URL: `${ingestUrl}/metrics`,
    MCP_HEALTH_INGEST_URL: `${ingestUrl}/health`,
    MCP_TOKEN: 'old-token',
    DISCORD_WEBHOOK_URL: '',
    LOG_PATH: join(folder, 'application.log'),
    START_AT_END: 'false',
    HEALTH_URL: `${app}/actuator/health`,
    ACTUATOR_URL: `${app}/actuator/metrics`,
    STATE_DIRECTORY: join(folder, 'state'),
  };
  expect(await runCli(['check'], { env })).toMatchObject({ code: 0 });

  const forwarder = startCli([], { env });
  await expect.poll(() => unknownRoutes).toContain('heartbeat');
  const trace =
    '2027-01-02T03:04:06.000+09:00 ERROR 1 --- [main] App : failed\njava.io.IOException\n\tat a.B.c(B.java:1)';
  appendFileSync(env.LOG_PATH, `${trace}\n`);

  await expect.poll(() => stored.logs).toMatchObject([{ level: 'INFO' }, { level: 'ERROR', message: trace }]);
  await expect.poll(() => stored.metrics[0]).toMatchObject({ type: 'METRIC', data: { cpuUsage: 0.5 } });
  expect(stored.health[0]).toMatchObject({ status: 'UP', httpStatus: 200 });
  expect(await runCli(['status'], { env })).toMatchObject({ code: 0 });
  expect((await forwarder.stop()).stderr).not.toMatch(/WARN|ERROR/);
});
