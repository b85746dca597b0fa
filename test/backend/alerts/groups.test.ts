import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { word } from '../../support/words.js';
import { errors, startNight, webhookHeader } from './night.js';

const SILENT = 1 << 12;
const TRACE = [
  '2027-01-05 03:00:04.120 ERROR 7 --- [exec-3] c.shop.web.Errors : Checkout failed',
  'org.springframework.web.util.NestedServletException: Request processing failed',
  '\tat org.springframework.web.servlet.FrameworkServlet.service(FrameworkServlet.java:883)',
  'Caused by: java.lang.NullPointerException: coupon is null',
  '\tat com.shop.cart.Pricing.discount(Pricing.java:41)',
].join('\n');

test('a new error leads with its root cause, links to its group, and is told to have stopped', async () => {
  const { backend, server, clock, pass, only } = await startNight();
  const at = clock.now;
  await server.logs([...errors(TRACE, 3), { level: 'WARN', message: 'Slow request' }, { message: 'Started' }]);
  const alert = await only();
  expect(alert.content).toBe(
    '🟠 **shop-api**: New error, with no baseline yet: `NullPointerException: coupon is null`',
  );
  expect(alert.text).toMatch(new RegExp(`3 times.*Since <t:${at / 1000}:f>`, 's'));
  expect(alert.text).toContain('at com.shop.cart.Pricing.discount(Pricing.java:41)');

  const [, link] = /\((https:\S+)\)/.exec(alert.text);
  const [, since, until, group] =
    /^https:\/\/doctor.test\/#\/servers\/shop-api\?since=(\d+)&until=(\d+)&group=(\w+)$/.exec(link);
  const { body } = await backend.api('GET', `/api/servers/shop-api/logs?since=${since}&until=${until}&group=${group}`);
  expect(body.events).toHaveLength(3);

  await pass(6 * MINUTE);
  expect(await only()).toMatchObject({
    content: expect.stringContaining('The error has stopped'),
    flags: SILENT,
  });
});

test('a batch that is sent again raises nothing', async () => {
  const { server, clock, pass, news, only } = await startNight();
  const batch = errors('Payment failed', 40, clock.now).map((event, index) => ({ ...event, eventId: `e${index}` }));
  await server.logs(batch);
  await only();
  await pass(6 * MINUTE);
  await only();
  await server.logs(batch);
  expect(await news()).toEqual([]);
});

test('a storm of one error is one message, repeated after 10 minutes with the count since', async () => {
  const { server, pass, news, only } = await startNight();
  await server.logs(errors('Payment 1 failed'));
  await only();
  await pass(9 * MINUTE, () => server.logs(errors('Payment 2 failed', 100)));
  expect(await news()).toEqual([]);
  await pass(MINUTE, () => server.logs(errors('Payment 3 failed', 100)));
  const { text } = await only();
  expect(text).toContain('2,000 more times since the last alert. 2,001 times in all');
  expect(text).toMatch(/alerts mute shop-api \w{12}/);
});

test('a storm of different errors is one message, which has the outage next to the loudest', async () => {
  const { server, discord, only } = await startNight();
  await server.logs(
    Array.from({ length: 300 }, (_, index) => errors(`Step ${word(index)} ${'broke '.repeat(80)}`)).flat(),
  );
  await server.logs(errors('The loudest', 9));
  for (let check = 0; check < 3; check++) await server.health({ status: 'DOWN', httpStatus: 0, message: 'refused' });
  const alert = await only();
  expect(alert.content).toMatch(/^🔴 .*The loudest/);
  expect(alert.text).toMatch(/9 times.\nWith it:\n\S+ A health check is down.*…and 295 more/s);
  expect(discord.refusals).toEqual([]);
});

test('a storm that goes on slows to a message a minute, and delays no outage', async () => {
  const { server, pass, news, only } = await startNight();
  let index = 0;
  await pass(4 * MINUTE, () => server.logs(errors(`Step ${word(index++)} broke`, 10)), 4 * SECOND);
  expect((await news()).filter(({ flags }) => flags !== SILENT)).toHaveLength(6);
  await server.metrics({ disks: [{ mount: '/', usedBytes: 99, totalBytes: 100 }] });
  expect((await only()).content).toMatch(/Disk is full, at 99%/);
});

test('a known error alerts when it spikes and when it is back to usual, and not in between', async () => {
  const { server, clock, pass, news, only, allowSilence } = await startNight();
  await allowSilence();
  const usual = () => server.logs(errors('Cache miss storm'));
  await server.logs(
    Array.from({ length: 600 }, (_, index) =>
      errors('Cache miss storm', 1, clock.now - (index + 12) * 30 * SECOND),
    ).flat(),
  );
  await news();
  clock.now += 2 * HOUR;
  await pass(10 * MINUTE, usual);
  expect(await news()).toEqual([]);

  await server.logs(errors('Cache miss storm', 200));
  expect((await only()).text).toMatch(/Known error spiking from its usual .*\n200 times/);
  await pass(6 * MINUTE, usual);
  expect((await only()).content).toContain('back at its usual rate');
});

test("a new error's cooldown does not hide its turning into a flood", async () => {
  const { server, pass, only } = await startNight();
  await pass(11 * MINUTE);
  await pass(MINUTE, () => server.logs(errors('Payment failed')));
  await only();
  await pass(12 * MINUTE, () => server.logs(errors('Payment failed')));
  await only();
  await server.logs(errors('Payment failed', 500));
  expect((await only()).content).toContain('grew far more frequent');
});

test('an error returns after a day away, and not after an hour', async () => {
  const { server, clock, news, only, allowSilence } = await startNight();
  await allowSilence();
  const after = async (gap: number) => {
    clock.now += gap;
    await news();
    await server.logs(errors('Payment failed'));
  };
  await after(0);
  await only();
  await after(2 * HOUR);
  expect(await news()).toEqual([]);
  await after(72 * HOUR);
  expect((await only()).content).toBe('🟠 **shop-api**: Old error back after a day or more: `Payment failed`');
});

test('no errors from a silent forwarder is no recovery', async () => {
  const { server, pass, only, headlines } = await startNight();
  await server.logs(errors('Payment failed'));
  await only();
  await pass(8 * MINUTE, async () => {});
  expect(await headlines()).toEqual([expect.stringContaining('The forwarder is silent')]);
});

test('a muted group stays quiet until its mute ends, and others do not', async () => {
  const { backend, server, pass, news, only } = await startNight();
  await server.logs(errors('Payment failed'));
  const [, group] = /group=(\w+)/.exec((await only()).text);
  await backend.api('PUT', `/api/servers/shop-api/alerts/mutes/${group}`, { forMs: 15 * MINUTE });
  await pass(14 * MINUTE, () => server.logs(errors('Payment failed', 50)));
  expect(await news()).toEqual([]);
  await server.logs(errors('Mail failed'));
  expect((await only()).content).toContain('Mail failed');
  await pass(2 * MINUTE, () => server.logs(errors('Payment failed', 50)));
  expect((await only()).content).toContain('Payment failed');
});

test('a replayed backlog is one summary of the past', async () => {
  const { server, clock, settle, pass, news, only } = await startNight();
  const then = clock.now - 2 * HOUR;
  await server.health();
  await server.metrics();
  for (let step = 0; step < 6; step++) {
    const ts = then + step * MINUTE;
    await server.logs([...errors(TRACE, 100, ts), ...errors('Mail failed', 1, ts)]);
    await server.health({ status: 'DOWN', ts });
    await server.metrics({ memoryPercent: 93, ts });
    clock.now += 500;
    await settle();
  }
  const summary = await only();
  expect(summary).toMatchObject({ content: expect.stringContaining('⚪ **shop-api**: There was trouble earlier') });
  expect(summary.text).toContain(`<t:${then / 1000}:f>`);
  expect(summary.text).toMatch(
    /NullPointerException.*600 times.*Mail failed.*6 times.*Host memory reached 93%.*health check was down.* for 5 min/s,
  );
  await pass(2 * MINUTE, () => server.health());
  expect(await news()).toEqual([]);

  await server.logs(errors(TRACE, 3));
  expect((await only()).content).toContain('Recent error back again');
});

test('a backlog that a slow link brings in parts is told once, whole, and ends nothing early', async () => {
  const { server, clock, pass, news, only, allowSilence } = await startNight();
  await allowSilence();
  await pass(MINUTE, () => server.logs(errors('Payment failed', 20)), 10 * SECOND);
  expect((await only()).content).toContain('Payment failed');

  const then = clock.now;
  clock.now += 20 * MINUTE;
  const told = [];
  for (let minute = 0; minute <= 21; minute++) {
    await server.heartbeat({ spoolBytes: 4000 });
    const at = (seconds: number) => Math.min(clock.now, then + minute * MINUTE + seconds * SECOND);
    await server.logs([
      ...[0, 20, 40].flatMap((seconds) => errors('Payment failed', 20, at(seconds))),
      ...(minute >= 3 && minute < 9 ? errors(TRACE, 50, at(0)) : []),
    ]);
    told.push(...(await news()));
  }
  await server.heartbeat();
  told.push(...(await news()));
  expect(told.map(({ text }) => text)).toEqual([
    expect.stringMatching(/Payment failed.*Still going on/s),
    expect.stringMatching(/trouble earlier.*NullPointerException.*300 times/s),
  ]);
});

test('log text can neither ping nor format', async () => {
  const { backend, only } = await startNight();
  const server = await backend.register('my_shop_api', { headers: webhookHeader() });
  await server.logs(
    errors(
      'Bad name ``` @everyone <@&123456789012345678> **bold** [pay](https://evil.test) `\u202e 😀'.padEnd(400, '😀'),
    ),
  );
  const { text, allowed_mentions } = await only();
  expect(allowed_mentions).toEqual({ parse: [] });
  expect(text).not.toMatch(/@everyone|<@&|\u202e/);
  const outsideCode = text.replace(/```[^`]*```|`[^`]*`/g, '');
  expect(outsideCode).not.toMatch(/`|bold|evil/);
  expect(outsideCode).toContain('**my\\_shop\\_api**');
});

test('a fresh error is told, and not a loud one that arrives with an hour of history', async () => {
  const { server, clock, only } = await startNight();
  const history = Array.from({ length: 61 }, (_, ago) => errors('Mail bounced', 10, clock.now - ago * MINUTE));
  await server.logs([...history.reverse().flat(), ...errors(TRACE, 2)]);
  const { content, text } = await only();
  expect(content).toContain('coupon is null');
  expect(text).toContain('logged as: Checkout failed');
  expect(text).not.toContain('Mail bounced');
});

test('a new error in a log that is a time zone behind is told as current, with a link that finds it', async () => {
  const { server, clock, pass, only } = await startNight();
  await pass(20 * SECOND, () => server.logs([{ ts: clock.now - 9 * HOUR }]), 10 * SECOND);
  const at = clock.now;
  await server.logs(errors(TRACE, 3, at - 9 * HOUR));
  const { content, text } = await only();
  expect(content).toMatch(/^🟠 .*New error.*coupon is null/);
  expect(text).toContain(`since=${at - 15 * MINUTE}&`);
});
