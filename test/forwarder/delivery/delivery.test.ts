import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { describeHeartbeat } from '../../../src/forwarder/reports.js';
import { lines, type Rig, startRig } from '../../support/rig.js';

const [first, second] = ['first', 'second'].map((name) => lines(name, 5));
const poison = lines('poison', 2);
const probe = { name: 'app', url: '', intervalMs: 1000, timeoutMs: 1000, startPeriodMs: 0, headers: {} };

const idsOn = (rig: Rig, route: string) =>
  rig.accepted.filter((request) => request.route === route).map(({ text }) => JSON.parse(text).eventId);

function sample(rig: Rig, eventId: string) {
  for (const route of ['metrics', 'health'] as const) rig.parts.delivery.sendSample(route, { eventId } as never);
}

const gaps = (rig: Rig) => rig.requests.slice(1).map(({ at }, index) => at - (rig.requests[index]?.at ?? 0));

test('a line is sent within a second, and a steady trickle shares requests', async () => {
  const rig = await startRig();
  const writtenAt = new Map<string, number>();
  for (const line of lines('trickle', 50)) {
    rig.append([line]);
    writtenAt.set(line, performance.now());
    await rig.run(200);
  }
  await rig.run();
  const delays = rig.accepted.flatMap(({ text, at }) =>
    JSON.parse(text).map(({ message }) => at - writtenAt.get(message)),
  );
  expect(delays).toHaveLength(50);
  expect(Math.max(...delays)).toBeLessThan(1000);
  expect(rig.requests.length).toBeLessThan(20);
  expect(fs.existsSync(rig.path('state/spool'))).toBe(false);
});

test('passing failures lose nothing, and each says what to fix', async () => {
  const rig = await startRig();
  const script = [401, 401, 403, 404, 408, 429, 500, 503, 302, 'reset', { status: 200, isWebPage: true }] as const;
  rig.answer = () => script[rig.requests.length - 1] ?? 200;
  rig.append(first);
  await rig.run(60_000);
  expect([rig.sent, rig.problems, rig.losses]).toEqual([first, [], []]);
  for (const advice of [
    /token was refused \(HTTP 401\).*backend\.token/,
    /404.*registered/,
    /too long.*408/,
    /redirects/,
    /web page/,
  ]) {
    expect(rig.warnings.join('\n')).toMatch(advice);
  }
});

test('the advice about a refused token names the token file, if there is one', async () => {
  const rig = await startRig();
  rig.config.backend.tokenFile = '/run/secrets/token';
  rig.answer = () => 401;
  rig.append(first);
  await rig.run();
  expect(rig.warnings).toEqual([expect.stringMatching(/in \/run\/secrets\/token .*server rotate shop-api/)]);
  expect(rig.warnings[0]).not.toMatch(/set backend\.token /);
});

test.each([400, 403, 404, 413, 503])('while only logs get %i, the heartbeat names the cause', async (status) => {
  const rig = await startRig();
  const problems = () => describeHeartbeat({ ...rig.parts, startedAt: 0 }).problems;
  rig.answer = ({ route }) => (route === 'logs' ? status : 200);
  rig.append(first);
  sample(rig, 'accepted');
  await rig.run();
  const message = expect.stringMatching(`^cannot deliver logs: .*HTTP ${status}`);
  expect(problems()).toEqual([{ kind: 'delivery', source: 'http://backend.test', message }]);
  rig.answer = () => 200;
  await rig.run(10_000);
  expect([problems(), rig.sent.toSorted()]).toEqual([[], first]);
});

test('retries go on for ever, at most 5 s apart, with jitter and one warning', async () => {
  const rig = await startRig();
  rig.answer = () => 503;
  rig.append(first);
  await rig.run(200_000);
  expect(Math.max(...gaps(rig))).toBeLessThan(5000);
  expect(new Set(gaps(rig).slice(-20)).size).toBeGreaterThan(10);
  expect(rig.warnings).toHaveLength(1);
});

test.each([
  [20_000, 20_000],
  [86_400_000, 60_000],
])('Retry-After of %i ms is honoured for %i', async (retryAfterMs, waitMs) => {
  const rig = await startRig();
  rig.answer = () => (rig.requests.length === 1 ? { status: 429, retryAfterMs } : 200);
  rig.append(first);
  await rig.run(70_000);
  expect(gaps(rig)[0]).toBeGreaterThanOrEqual(waitMs);
  expect(gaps(rig)[0]).toBeLessThan(waitMs + 1000);
  expect(rig.sent).toEqual(first);
});

test('unrecognisable repeats: after a lost reply the same ids come again, and identical lines keep theirs apart', async () => {
  const rig = await startRig();
  rig.answer = () => (rig.requests.length === 1 ? 'lost' : 200);
  rig.append(['INFO same', 'INFO same', 'INFO same']);
  await rig.run();
  expect(rig.requests[1]?.text).toBe(rig.requests[0]?.text);
  expect(rig.stored).toEqual(['INFO same', 'INFO same', 'INFO same']);
});

test('an outage and a restart keep logs, metrics and health, and the present arrives first', async () => {
  const rig = await startRig({ config: { health: [probe] } });
  rig.answer = () => 'reset';
  const ids = Array.from({ length: 10 }, (_, index) => `s${index}`);
  for (const [index, id] of ids.entries()) {
    rig.append(lines(id, 2));
    sample(rig, id);
    await rig.run(3000);
    if (index === 4) {
      await rig.crash();
      await rig.start();
    }
  }
  rig.remove('app.log');
  rig.answer = () => 200;
  await rig.run(10_000);
  expect(rig.sent).toEqual(ids.flatMap((id) => lines(id, 2)));
  for (const route of ['metrics', 'health']) {
    expect(idsOn(rig, route)[0]).toBe('s9');
    expect(idsOn(rig, route).toSorted()).toEqual(ids);
    const position = (wanted: string) => rig.accepted.findIndex((request) => request.route === wanted);
    expect(position(route)).toBeLessThan(position('logs'));
  }
  expect([rig.parts.delivery.spoolBytes, fs.readdirSync(rig.path('state/spool'))]).toEqual([0, []]);
});

test.each([300, 12_000, 100_000])('a link of %i bytes a second is kept busy with events that arrive', async (speed) => {
  const rig = await startRig();
  rig.append(lines('while it was fast', 20_000));
  await rig.run();
  rig.bytesPerSecond = speed;
  const backlog = lines('backlog', Math.ceil(speed / 2));
  rig.append(backlog);
  // About 80 s at full speed.
  await rig.run(140_000);
  expect([rig.stored.slice(20_000).sort(), rig.problems]).toEqual([backlog.sort(), []]);
  expect(rig.sent.length - rig.stored.length).toBeLessThan(backlog.length / 10);
});

test('an event that takes longer than the timeout to arrive gets more time', async () => {
  const rig = await startRig();
  rig.bytesPerSecond = 1000;
  const events = [`INFO ${'long '.repeat(10_000)}end`, 'INFO next'];
  rig.append(events);
  await rig.run(200_000);
  expect(rig.stored.toSorted()).toEqual(events);
});

test.each([-5000, 0, 5000])('an error logged %i ms after an outage does not wait for the spool', async (afterMs) => {
  const rig = await startRig({ path: '*.log', files: { 'app.log': '', 'quiet.log': '' } });
  rig.answer = () => 503;
  rig.append(lines(`debug ${'chatter '.repeat(200)}`, 15_000));
  rig.append(first, 'quiet.log');
  await rig.run(10_000);
  const comeBack = () => Object.assign(rig, { answer: () => 200, bytesPerSecond: 2e6 });
  const steps = [comeBack, () => rig.append(['ERROR now'], 'quiet.log')];
  if (afterMs < 0) steps.reverse();
  steps[0]();
  await rig.run(Math.abs(afterMs));
  steps[1]();
  await rig.run(3000);
  expect(rig.sent).toContain('ERROR now');
  expect(rig.sent.length).toBeLessThan(12_000);
  await rig.run(20_000);
  expect([rig.sent.length, rig.stored.length, rig.parts.delivery.spoolBytes]).toEqual([15_006, 15_006, 0]);
});

test('a message that looks like the edge of an event stays whole when its batch is split', async () => {
  const rig = await startRig({ config: { batch: { maxEvents: 1, flushIntervalMs: 750 } } });
  const events = ['INFO [{},{', 'INFO [{"a":1},{"level":"INFO"}]', 'INFO last'];
  rig.append(events);
  await rig.run();
  expect([rig.sent, rig.requests.length]).toEqual([events, 3]);
});

test('a stop during an outage spools what was read', async () => {
  const rig = await startRig();
  rig.answer = () => 'hang';
  rig.append(first);
  await rig.run(700);
  await rig.stop();
  rig.remove('app.log');
  rig.answer = () => 200;
  await rig.start();
  await rig.run(1000);
  expect(rig.sent).toEqual(first);
});

test('a failing route holds up no other', async () => {
  const rig = await startRig({ config: { health: [probe] } });
  rig.answer = ({ route }) =>
    route === 'metrics' ? 200 : route === 'health' ? 'hang' : rig.requests.length < 6 ? 503 : 200;
  sample(rig, 'now');
  rig.append(first);
  await rig.run(8000);
  expect([rig.sent, idsOn(rig, 'metrics')]).toEqual([first, ['now']]);
});

test('the spool keeps to its size, with room left for health, and the log file is the buffer', async () => {
  const rig = await startRig({ config: { spoolMaxBytes: 200_000, health: [probe] } });
  rig.answer = () => 503;
  const backlog = lines('backlog', 50_000);
  rig.append(backlog);
  await rig.run(10_000);
  sample(rig, 'down');
  await rig.run();
  const onDisk = rig.stateFiles().filter((file) => file.includes('/spool/'));
  expect(onDisk.reduce((sum, file) => sum + fs.statSync(file).size, 0)).toBeLessThanOrEqual(200_000);
  expect(onDisk.join()).toMatch(/health-/);
  expect(rig.problems.map(({ message }) => message).join()).toMatch(/spool is full/);
  expect(rig.parts.tailer.files()[0]?.position).toBeLessThan(fs.statSync(rig.path('app.log')).size);
  rig.answer = () => 200;
  await rig.run(10_000);
  expect([rig.sent, rig.problems, rig.losses]).toEqual([backlog, [], []]);
});

test('samples past the spool and the memory limit are counted as lost, the oldest first', async () => {
  const rig = await startRig({ config: { spoolMaxBytes: 0 } });
  rig.answer = () => 503;
  for (let index = 0; index < 1005; index++) rig.parts.delivery.sendSample('metrics', { eventId: index } as never);
  await rig.run();
  rig.answer = () => 200;
  await rig.run(6000);
  expect(rig.losses).toMatchObject([{ reason: 'spool-full', count: 5 }]);
  expect(Math.min(...idsOn(rig, 'metrics'))).toBe(5);
});

test('deleted files held open: twenty are spooled and closed during an outage', async () => {
  const rig = await startRig();
  rig.answer = () => 503;
  const generations = Array.from({ length: 20 }, (_, index) => lines(`generation${index}`, 3));
  for (const generation of generations) {
    rig.append(generation);
    rig.remove('app.log');
    rig.write([]);
    await rig.poll();
  }
  await rig.run(1000);
  await rig.crash();
  rig.answer = () => 200;
  await rig.start();
  await rig.run();
  expect([rig.sent.toSorted(), rig.losses]).toEqual([generations.flat().sort(), []]);
});

test('deleted files held open: past 64 with no room in the spool, the rest are closed and counted', async () => {
  const rig = await startRig({ config: { spoolMaxBytes: 0 } });
  rig.answer = () => 503;
  rig.append(lines('fills both batches', 20_000));
  await rig.run();
  for (let index = 0; index < 70; index++) {
    rig.remove('app.log');
    rig.write(lines(`generation${index}`, 1));
    await rig.poll();
  }
  await rig.run();
  expect(rig.losses).toMatchObject([{ reason: 'file-gone', count: 6 }]);
  rig.answer = () => 200;
  await rig.run(20_000);
  expect(rig.sent).toHaveLength(20_000 + 70 - 6);
});

test('413 above 64 KiB: batches are halved, in order', async () => {
  const rig = await startRig();
  rig.answer = ({ text }) => (text.length > 64 * 1024 ? 413 : 200);
  const many = lines('many', 20_000);
  rig.append(many);
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([many, []]);
  expect(rig.requests.length - rig.accepted.length).toBeLessThan(20);
});

test('400 for some records: they alone are set aside, in a file', async () => {
  const rig = await startRig();
  rig.answer = ({ text }) => (text.includes('poison') ? 400 : 200);
  rig.append([poison[0], ...first, poison[1], ...second]);
  await rig.run(10_000);
  expect([rig.sent, rig.problems]).toEqual([[...first, ...second], []]);
  expect(rig.losses).toMatchObject([{ reason: 'refused', count: 2 }]);
  const kept = fs
    .readFileSync(rig.parts.delivery.refused.pathIfAny as string, 'utf8')
    .trim()
    .split('\n');
  expect(kept.map((line) => JSON.parse(line).body[0].message)).toEqual(poison);
  expect(rig.logged.join()).not.toMatch(/poison/);
});

test('a refused event is held, across a restart, until another has been accepted', async () => {
  const rig = await startRig();
  rig.answer = ({ text }) => (text.includes('poison') ? 400 : 200);
  rig.append([poison[0]]);
  await rig.run(30_000);
  await rig.restart();
  await rig.run();
  expect(rig.losses).toEqual([]);
  rig.append(first);
  await rig.run(10_000);
  expect([rig.sent, rig.losses]).toMatchObject([first, [{ reason: 'refused', count: 1 }]]);
});

test('a backend that answers 400 to everything for a while gets few requests and loses nothing', async () => {
  const rig = await startRig();
  rig.append(first);
  await rig.run();
  rig.answer = () => 400;
  const many = lines('many', 3000);
  rig.append(many);
  sample(rig, 'meanwhile');
  await rig.run(20_000);
  expect(rig.requests.length).toBeLessThan(1000);
  rig.answer = () => 200;
  await rig.run(10_000);
  expect([rig.sent.toSorted(), rig.losses, idsOn(rig, 'metrics')]).toEqual([
    [...first, ...many].sort(),
    [],
    ['meanwhile'],
  ]);
});

test('a refused sample blocks no later one', async () => {
  const rig = await startRig({ config: { health: [probe] } });
  rig.answer = ({ text }) => (text.includes('bad') ? 400 : 200);
  for (const id of ['bad', 'good']) {
    sample(rig, id);
    await rig.run(10_000);
  }
  expect([idsOn(rig, 'health'), rig.losses]).toMatchObject([['good'], [{ reason: 'refused', count: 2 }]]);
});

test('the file of refused events is bounded', async () => {
  const { refused } = (await startRig()).parts.delivery;
  for (let count = 0; count < 100; count++) refused.add('logs', 400, Buffer.from(JSON.stringify('x'.repeat(60_000))));
  for (const suffix of ['', '.1']) expect(fs.statSync(refused.pathIfAny + suffix).size).toBeLessThan(2.2e6);
});

test('batch.maxEvents limits each request', async () => {
  const rig = await startRig({ config: { batch: { maxEvents: 2, flushIntervalMs: 750 } } });
  rig.append([...first, ...second]);
  await rig.run();
  expect(rig.sent).toEqual([...first, ...second]);
  expect(Math.max(...rig.requests.map(({ text }) => JSON.parse(text).length))).toBe(2);
});
