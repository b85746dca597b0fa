import { expect, test } from 'vitest';
import { answerPoll, decideAction, proposeAction } from '../../../src/backend/actions/actions.js';
import type { ContainerAction } from '../../../src/protocol/actions.js';
import type { LifecycleKind } from '../../../src/protocol/wire.js';
import { SECOND } from '../../support/quantities.js';
import { END, info, type Line, REFUSED, startWorld, toEvent } from '../diagnosis/stage.js';

const SOURCE = 'container:api';
const ADMIN = { id: 'a', name: 'mina', role: 'admin', builtIn: 0, createdAt: 0, expiresAt: null } as const;

const fact = (kind: LifecycleKind, source = SOURCE): Line => ({ ...info(kind), source, lifecycle: { kind } });
const PROXY_ERROR: Line = {
  level: 'ERROR',
  source: 'container:nginx',
  text: 'connect() failed (111: Connection refused) while connecting to upstream',
};

async function setUp() {
  const world = await startWorld(END);
  const shop = await world.add();
  const { context } = world.backend;
  const { serverId } = shop;
  let reports: { id: string; state: 'running' | 'succeeded' | 'failed'; tookMs?: number }[] = [];
  const log = (...lines: Line[]) => shop.logs(lines.map((line) => toEvent(line, world.clock.now)));
  const poll = () => answerPoll(context, serverId, { runnerId: 'runner', reports });

  /** While it is down, its probe fails and the proxy before it says so. */
  async function pass(seconds: number, state: 'up' | 'down') {
    for (let left = seconds; left > 0; left -= 10) {
      world.clock.now += 10 * SECOND;
      await shop.heartbeat();
      await shop.health({ ts: world.clock.now, ...(state === 'down' && REFUSED) });
      if (state === 'down') await log(PROXY_ERROR, PROXY_ERROR, PROXY_ERROR);
      await poll();
      await world.round();
    }
  }
  /** Returns the function that ends it. */
  async function begin(action: ContainerAction) {
    const proposal = { serverId, container: 'api', source: SOURCE, action, reason: 'asked' };
    const proposed = await proposeAction(context, proposal, ADMIN);
    await decideAction(context, proposed, 'approved', ADMIN);
    await poll();
    const [{ id }, startedAt] = [proposed, world.clock.now];
    reports = [{ id, state: 'running' }];
    return async (state: 'succeeded' | 'failed' = 'succeeded') => {
      reports = [{ id, state, tookMs: world.clock.now - startedAt }];
      await poll();
      reports = [];
    };
  }
  await pass(60, 'up');
  return { ...world, shop, log, pass, begin, told: () => world.notices.map((notice) => JSON.stringify(notice)) };
}

test('a restart pages nobody, though the app drains for 40 s and boots for 60', async () => {
  const { log, pass, begin, told, shop } = await setUp();
  const end = await begin('restart');
  await pass(40, 'down');
  await log(fact('stop'), fact('start'));
  await end();
  await pass(60, 'down');
  await pass(300, 'up');
  expect(told()).toEqual([]);
  expect((await shop.diagnosis()).verdict).toBe('healthy');
});

test('a restart that the app does not survive pages', async () => {
  const { log, pass, begin, pages } = await setUp();
  const end = await begin('restart');
  await log(fact('stop'), fact('start'));
  await end();
  await pass(130, 'down');
  expect(pages()).not.toEqual([]);
});

test('a stop pages nobody, is the first finding while it lasts, and does not hide another stop', async () => {
  const { log, pass, begin, told, shop } = await setUp();
  let end = await begin('stop');
  await pass(20, 'down');
  await log(fact('stop'));
  await end();
  await pass(400, 'down');
  expect((await shop.diagnosis()).findings[0]?.summary).toBe('A service is stopped, as an admin approved');

  end = await begin('start');
  await log(fact('start'));
  await end();
  await pass(60, 'down');
  await pass(300, 'up');
  expect(told()).toEqual([]);

  end = await begin('stop');
  await log(fact('stop'), fact('stop', 'container:cache'));
  await end();
  await pass(60, 'up');
  expect(told()).toEqual([expect.stringContaining('container:cache')]);
});

test('an action that failed excuses nothing', async () => {
  const { log, pass, begin, pages } = await setUp();
  const end = await begin('restart');
  await log(fact('stop'));
  await end('failed');
  await pass(60, 'down');
  expect(pages()).not.toEqual([]);
});

test("three restarts are no crash loop in the app's own log file", async () => {
  const { log, pass, begin, told } = await setUp();
  await pass(60, 'up');
  for (let round = 0; round < 4; round++) {
    const end = await begin('restart');
    await end();
    await pass(10, 'up');
    await log({ ...info('Started ShopApplication in 4.2 seconds (process running for 5.1)'), source: '/logs/app.log' });
    await pass(30, 'up');
  }
  expect(told()).toEqual([]);
});
