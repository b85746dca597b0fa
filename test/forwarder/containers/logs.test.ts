import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LogDecoder } from '../../../src/forwarder/containers/log-decoder.js';
import { startDockerStandIn } from '../../support/docker-stand-in.js';
import { setUpForwarder, tally } from '../../support/sink.js';

const PIECE = 'x'.repeat(16 * 1024);
const numbered = (name: string, count: number) => Array.from({ length: count }, (_, index) => `INFO ${name} ${index}`);

async function setUp(...logs: object[]) {
  const engine = await startDockerStandIn();
  return { engine, forwarder: await setUpForwarder({ logs, docker: { socket: engine.socket } }) };
}

test.each([false, true])('with tty %s, a reply gives the same messages however it is cut', async (tty) => {
  const texts = ['INFO 주문\n', PIECE, PIECE, 'end\n', '\n', 'at 2027-01-02T03:04:05.678901234Z later\n', 'no newline'];
  const app = (await startDockerStandIn()).create('app', { tty });
  for (const text of texts) app.write(text, { time: 1_800_000_000_000 });
  const reply = Buffer.concat(app.log);
  const property = fc.property(fc.array(fc.nat(reply.length)), (cuts) => {
    const decoder = new LogDecoder();
    const ends = [...new Set([...cuts, reply.length])].filter(Boolean).sort((a, b) => a - b);
    const messages = [
      ...ends.flatMap((end, at) => [...decoder.push(reply.subarray(ends[at - 1], end))]),
      ...decoder.end(),
    ];
    expect(messages.map(({ text }) => Buffer.from(text, 'latin1').toString())).toEqual(texts);
  });
  fc.assert(property, { seed: 15 });
});

test('joins stdout and stderr apart, mends split lines, masks, and leaves history alone', async () => {
  const { engine, forwarder } = await setUp({ container: '*', exclude: 'noisy-*' });
  const app = engine.create('shop-api-1', { service: 'api' }).start();
  app.write('INFO history\n', { time: Date.now() - 1000 });
  await forwarder.start();
  engine.create('noisy-1').start().write('INFO noise\n');
  const time = Date.now();
  app.write('ERROR checkout failed\n', { stream: 2, time });
  app.write(`INFO ${PIECE}`, { time });
  app.write('\tat shop.Cart.add(Cart.java:7)\n', { stream: 2, time });
  app.write(' token=abc123secret\n', { time });

  await expect.poll(() => forwarder.events()).toHaveLength(2);
  expect(forwarder.events('container:api').sort((a, b) => a.level.localeCompare(b.level))).toMatchObject([
    { ts: time, level: 'ERROR', message: 'ERROR checkout failed\n\tat shop.Cart.add(Cart.java:7)' },
    { ts: time, level: 'INFO', message: `INFO ${PIECE} token=[MASKED]` },
  ]);
  expect(engine.requests.filter((request) => !request.startsWith('GET '))).toEqual([]);
  expect((await forwarder.cli('status')).stdout).toMatch(/Streams +container:api \(shop-api-1\): last line/);
});

test('a service keeps its source across a deploy, and `name` replaces it', async () => {
  const { engine, forwarder } = await setUp(
    { container: 'db', name: 'orders', minLevel: 'WARN' },
    { container: 'api' },
  );
  const old = engine.create('api-old', { service: 'api' }).start();
  engine.create('db').start();
  await forwarder.start();
  await expect.poll(() => old.followers.size).toBe(1);
  old.emit('kill', { signal: '15' }).write('INFO bye\n').exit(0).remove();
  engine.create('api-new', { service: 'api' }).start().write('INFO hello\n');
  engine.create('shop-db-2', { service: 'db' }).start().write('INFO calm\n').write('WARN slow\n');
  await expect.poll(() => forwarder.messages('container:api').sort()).toEqual(['INFO bye', 'INFO hello']);
  await expect.poll(() => forwarder.messages('orders')).toEqual(['WARN slow']);
  expect((await forwarder.status()).losses).toEqual([]);
});

test('resumes among lines of one time, and where times go backwards', async () => {
  const { engine, forwarder } = await setUp({ container: 'app', startAt: 'beginning' });
  const app = engine.create('app').start();
  const expected: string[] = [];
  const time = Date.now();
  for (const offsetMs of [0, 0, 5, 2, -3_600_000]) {
    const lines = [...numbered(`at ${expected.length}`, 300), ...Array(300).fill('INFO the same')];
    for (const line of lines) app.write(`${line}\n`, { time: time + offsetMs });
    expected.push(...lines);
    const daemon = forwarder.launch();
    await expect.poll(() => forwarder.messages().length).toBeGreaterThanOrEqual(expected.length - 1);
    await daemon.stop(offsetMs === 5 ? 'SIGTERM' : 'SIGKILL');
  }
  await forwarder.start();
  await expect.poll(() => tally(forwarder.messages(), expected)).toEqual({ lost: 0, repeated: 0 });
  expect((await forwarder.status()).losses).toEqual([]);
});

test('a restart asks for the end of a long log, not for all of it', async () => {
  const { engine, forwarder } = await setUp({ container: 'app' });
  const app = engine.create('app').start();
  for (const [index, line] of numbered('old', 5000).entries())
    app.write(`${line}\n`, { time: Date.now() - 9000 + index });
  const daemon = await forwarder.start();
  app.write('INFO one\n');
  await expect.poll(() => forwarder.messages()).toEqual(['INFO one']);
  await daemon.stop();
  app.write('INFO two\n');
  await forwarder.start();
  await expect.poll(() => forwarder.messages()).toEqual(['INFO one', 'INFO two']);
  expect(forwarder.sink.resent).toBe(0);
  expect(engine.requests.filter((request) => request.includes('tail=all'))).toEqual([]);
});

test('a container that was followed from its start is not read whole again when it stops', async () => {
  const { engine, forwarder } = await setUp({ container: 'app' });
  await forwarder.start();
  const app = engine.create('app').start();
  for (const [index, line] of numbered('new', 3).entries()) app.write(`${line}\n`, { time: Date.now() + index });
  await expect.poll(() => forwarder.messages()).toHaveLength(3);
  app.exit(0);
  const tails = () => engine.requests.flatMap((request) => /tail=(\w+)/.exec(request)?.[1] ?? []);
  await expect.poll(() => tails().slice(0, 2)).toEqual(['all', expect.stringMatching(/^\d+$/)]);
});

test('counts a log that rotated past the position, and a container that was removed unread', async () => {
  const { engine, forwarder } = await setUp({ container: '*', startAt: 'beginning' });
  const [app, job] = ['app', 'job'].map((name) => engine.create(name).start().write(`INFO ${name}\n`));
  const daemon = await forwarder.start();
  await expect.poll(() => forwarder.messages()).toHaveLength(2);
  await daemon.stop();
  app.log.length = 0;
  app.write('INFO after the gap\n');
  job.exit(0).remove();
  await forwarder.start();
  await expect.poll(() => forwarder.messages('container:app')).toEqual(['INFO app', 'INFO after the gap']);
  const { losses } = await forwarder.status();
  expect(losses.map(({ reason, count }) => `${reason} ${count}`).sort()).toEqual([
    'container-gone 1',
    'container-rotated 1',
  ]);
});

test('a missing socket, a refusing proxy and a name that matches nothing each come with the fix', async () => {
  const { engine, forwarder } = await setUp({ container: 'apii' });
  engine.create('api').start();
  engine.close();
  expect((await forwarder.cli('check')).stdout).toMatch(/FAIL +docker .*no such socket; correct docker.socket/);
  await forwarder.start();
  expect(forwarder.heartbeats[0].problems).toMatchObject([
    { kind: 'logs', message: expect.stringContaining('no such socket') },
  ]);

  engine.refuses = /events/;
  await engine.listen();
  expect((await forwarder.cli('check')).stdout).toMatch(/FAIL +docker .*allow GET \/events in the socket proxy/);
  engine.refuses = /^$/;
  const unmatched = 'no container or compose service matches; start it, or choose among api';
  expect((await forwarder.cli('check')).stdout).toContain(unmatched);
  await expect
    .poll(() => forwarder.heartbeats.at(-1)?.problems)
    .toEqual([{ kind: 'logs', source: 'container: apii', message: unmatched }]);
  engine.create('apii').start();
  await expect.poll(() => forwarder.heartbeats.at(-1)?.problems).toEqual([]);
});
