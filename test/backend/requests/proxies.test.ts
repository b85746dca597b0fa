import { expect, test } from 'vitest';
import { startWorld } from '../diagnosis/stage.js';
import { accessLine, START } from './support.js';

test.each([
  ['a slow route', 'app', (path: string) => [accessLine(path, 200, path === '/cart' ? 3000 : 5)]],
  ['traffic that stops', 'edge', () => []],
])('for %s that a proxy and its app both log, %s is first', async (_, first, inTrouble) => {
  const world = await startWorld(START);
  const paths = { edge: ['/cart', '/products'], app: ['/cart'] };
  const servers = { edge: await world.add('edge'), app: await world.add('app') };
  for (let second = 0; second <= 400; second += 10) {
    world.clock.now = START + second * 1000;
    for (const name of ['edge', 'app'] as const) {
      const lines = paths[name].flatMap((path) => (second < 300 ? [accessLine(path, 200, 5)] : inTrouble(path)));
      // The wrong one logs a little earlier.
      const ts = world.clock.now - (name === first ? 0 : 1000);
      await servers[name].heartbeat();
      await servers[name].logs(lines.flatMap((message) => Array(30).fill({ ts, level: 'INFO', message })));
    }
    if (second % 50 === 0) await world.round();
  }
  expect((await world.fleet()).servers).toMatchObject([{ name: first, verdict: 'degraded' }, { verdict: 'degraded' }]);
});

const refused = 'connect() failed (111: Connection refused) while connecting to upstream';
const noSlots = 'FATAL:  remaining connection slots are reserved';

test.each([
  ['a proxy that points to a wrong port', 'edge', { edge: [refused, accessLine('/cart', 502)], app: [], db: [] }],
  [
    'a database with no connections left',
    'db',
    { edge: [accessLine('/cart', 500)], app: [accessLine('/cart', 500)], db: [noSlots] },
  ],
])('for %s, %s is first', async (_, first, inTrouble) => {
  const world = await startWorld(START);
  const usual = { edge: [accessLine('/cart'), accessLine('/products')], app: [accessLine('/cart')], db: [] };
  const servers = { edge: await world.add('edge'), app: await world.add('app'), db: await world.add('db') };
  for (let second = 0; second <= 400; second += 10) {
    world.clock.now = START + second * 1000;
    for (const name of ['edge', 'app', 'db'] as const) {
      const ts = world.clock.now - (name === first ? 0 : 1000);
      const event = (message: string) => ({ ts, message, level: /" 200 /.test(message) ? 'INFO' : 'ERROR' });
      await servers[name].heartbeat();
      await servers[name].logs((second < 300 ? usual : inTrouble)[name].flatMap((line) => Array(30).fill(event(line))));
    }
    if (second % 50 === 0) await world.round();
  }
  const [lead, next] = (await world.fleet()).servers;
  expect([lead.name, next.verdict]).toEqual([first, 'degraded']);
});
