import { describe, expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { startNight, webhookHeader } from './night.js';

const DOWN = { status: 'DOWN', httpStatus: 503, message: 'failed components: db' } as const;
const disk = (percent: number, mount = '/') => ({ mount, usedBytes: percent, totalBytes: 100 });

describe('health', () => {
  test('pages at the third failure in a row, with the cause, and tells the recovery', async () => {
    const { server, pass, news, only } = await startNight();
    for (const check of [DOWN, DOWN, {}, DOWN, DOWN]) await pass(10 * SECOND, () => server.health(check));
    expect(await news()).toEqual([]);

    await server.health(DOWN);
    const alert = await only();
    expect(alert.content).toBe(
      '🔴 **shop-api**: A health check is down: `health: DOWN, HTTP 503: failed components: db`',
    );
    expect(alert.flags).toBeUndefined();

    await pass(3 * MINUTE, () => server.health(DOWN));
    await server.health();
    expect((await only()).text).toMatch(/🟢 \*\*shop-api\*\*: The health check is up again.*It lasted 3 min/s);
  });

  test('failures within the start period do not count', async () => {
    const { server, pass, news, only } = await startNight();
    await pass(2 * MINUTE, () => server.health({ ...DOWN, starting: true }), 10 * SECOND);
    await pass(20 * SECOND, () => server.health(DOWN), 10 * SECOND);
    expect(await news()).toEqual([]);
    await server.health(DOWN);
    expect((await only()).content).toContain('is down');
  });

  test("one probe's cooldown does not hide another", async () => {
    const { server, pass, only } = await startNight();
    await server.health({ name: 'worker' });
    for (const name of ['web', 'worker']) {
      await pass(30 * SECOND, () => server.health({ ...DOWN, name }), 10 * SECOND);
      expect((await only()).content).toContain(`is down: \`${name}: DOWN`);
    }
  });

  test('a lasting condition repeats after 10 minutes, then ever more rarely', async () => {
    const { server, pass, news, allowSilence } = await startNight();
    await allowSilence();
    await pass(140 * MINUTE, () => server.health(DOWN), 2 * MINUTE);
    const messages = await news();
    expect(messages.map(({ at }) => (at - messages[0].at) / MINUTE)).toEqual([0, 10, 40, 130]);
    expect(messages[2].text).toMatch(/is down.*Still going on, for 44 min now/s);
  });

  test('a flapping probe stops paging, and recovers once it is steady', async () => {
    const { server, pass, headlines } = await startNight();
    const told = [];
    for (let flap = 0; flap < 8; flap++) {
      await pass(30 * SECOND, () => server.health(DOWN), 10 * SECOND);
      told.push(...(await headlines()));
      await server.health();
      told.push(...(await headlines()));
    }
    expect(told.map((line) => /is (down|up)/.exec(line)[1])).toEqual([...Array(4).fill(['down', 'up']).flat(), 'down']);
    await pass(11 * MINUTE, () => server.health());
    expect(await headlines()).toEqual([expect.stringContaining('is up again')]);
  });

  test('a slow clock that no heartbeat has revealed hides no outage', async () => {
    const { server, clock, pass, only } = await startNight();
    await pass(30 * SECOND, () => server.health({ ...DOWN, ts: clock.now - 9 * HOUR }), 10 * SECOND);
    expect((await only()).content).toContain('A health check is down');
  });
});

describe('usage', () => {
  test.each([
    ['Host CPU', { cpuUsage: 0.8 }, { cpuUsage: 0.93 }],
    ['Host memory', { memoryPercent: 80 }, { memoryPercent: 93 }],
    ['JVM memory', { scope: 'jvm', memoryPercent: 80 }, { scope: 'jvm', memoryPercent: 93 }],
  ] as const)('%s above 80 percent for three samples', async (what, atLimit, above) => {
    const { server, pass, news, headlines } = await startNight();
    for (const data of [atLimit, atLimit, atLimit, above, above]) await pass(10 * SECOND, () => server.metrics(data));
    expect(await news()).toEqual([]);
    await server.metrics(above);
    expect(await headlines()).toEqual([`🟠 **shop-api**: ${what} is at 93%, above 80%`]);

    await pass(20 * SECOND, () => server.metrics(atLimit), 10 * SECOND);
    expect(await news()).toEqual([]);
    await server.metrics(atLimit);
    expect(await headlines()).toEqual([`🟢 **shop-api**: ${what} is back at 80%`]);
  });

  test('each disk above 90 percent, at once', async () => {
    const { server, headlines } = await startNight();
    await server.metrics({ disks: [disk(90), disk(91, '/var/log')] });
    expect(await headlines()).toEqual(['🟠 **shop-api**: Disk is at 91%, above 90%: `mount: /var/log`']);
    await server.metrics({ disks: [disk(97), disk(91, '/var/log')] });
    expect(await headlines()).toEqual(['🟠 **shop-api**: Disk is at 97%, above 90%: `mount: /`']);
    await server.metrics({ disks: [disk(97), disk(40, '/var/log')] });
    expect(await headlines()).toEqual(['🟢 **shop-api**: Disk is back at 40%: `mount: /var/log`']);
  });

  test("a server's own thresholds apply to it alone", async () => {
    const { backend, server, pass, headlines } = await startNight();
    const batch = await backend.register('batch', { headers: webhookHeader() });
    await backend.api('PATCH', '/api/servers/batch/alerts/thresholds', { cpuPercent: 100 });
    await pass(
      30 * SECOND,
      () => Promise.all([server, batch].map((each) => each.metrics({ cpuUsage: 1 }))),
      10 * SECOND,
    );
    expect(await headlines()).toEqual(['🟠 **shop-api**: Host CPU is at 100%, above 80%']);
  });
});

describe('silence', () => {
  test('pages after 60 s, and tells when the forwarder is back', async () => {
    const { server, clock, news, only } = await startNight();
    await server.heartbeat();
    clock.now += 55 * SECOND;
    expect(await news()).toEqual([]);
    clock.now += SECOND;
    expect((await only()).content).toContain('🔴 **shop-api**: The forwarder is silent');
    clock.now += 4 * MINUTE;
    await server.heartbeat();
    expect((await only()).text).toMatch(/is reporting again\nIt lasted 5 min/);
  });

  test("the backend's own restart raises no false silence, and hides no true one", async () => {
    const { backend, server, clock, news, only, startReplica, stopReplica } = await startNight();
    await server.heartbeat();
    await stopReplica(backend);
    clock.now += HOUR;
    await startReplica();
    clock.now += 50 * SECOND;
    expect(await news()).toEqual([]);
    clock.now += 10 * SECOND;
    expect((await only()).content).toContain('is silent');
  });

  test('a restart is no recovery of a silent server', async () => {
    const { backend, server, clock, news, only, startReplica, stopReplica } = await startNight();
    await server.heartbeat();
    clock.now += 2 * MINUTE;
    await only();
    await stopReplica(backend);
    await startReplica();
    expect(await news()).toEqual([]);
  });
});

test('trouble that began in a backlog is dated from its start', async () => {
  const { server, clock, only } = await startNight();
  const began = clock.now - 20 * MINUTE;
  for (let ts = began - 5 * MINUTE; ts <= clock.now; ts += MINUTE) {
    await server.health({ ts, ...(ts >= began && DOWN) });
    await server.metrics({ ts, disks: [disk(ts >= began ? 95 : 50)] });
  }
  const { text } = await only();
  expect(text).toMatch(new RegExp(`is down.*Since <t:${began / 1000}:f>.*above 90%.*Since <t:${began / 1000}:f>`, 's'));
});
