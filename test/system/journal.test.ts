import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { startJournald } from '../support/journald.js';
import { isRoot } from '../support/namespace.js';
import { scratchFolder } from '../support/scratch.js';
import { setUpForwarder, tally } from '../support/sink.js';

const ROUNDS = 10;
const LINES_PER_ROUND = 10_000;

const fileOf = (lines: string[]) => join(scratchFolder({ lines: `${lines.join('\n')}\n` }), 'lines');
const follow = (journal: string, journalDirectory: string) =>
  setUpForwarder({ logs: [{ journal, journalDirectory }] }, { PATH: process.env.PATH });

describe.runIf(isRoot)('on a real journald', { timeout: 240_000 }, () => {
  test('100,000 lines arrive once through kill -9, rotation, an outage and restarts of journald', async () => {
    const journald = await startJournald(
      'RateLimitBurst=0',
      'SystemMaxFileSize=8M',
      'SystemMaxUse=1G',
      'SystemKeepFree=0',
    );
    const forwarder = await follow('shop', journald.directory);
    let daemon = await forwarder.start();
    const expected: string[] = [];
    const pauses = fc.sample(fc.integer({ min: 0, max: 900 }), { seed: 15, numRuns: ROUNDS });
    for (const [round, pauseMs] of pauses.entries()) {
      const lines = Array.from({ length: LINES_PER_ROUND }, (_, index) =>
        index % 10 === 0 ? 'INFO the same again' : `INFO line ${round}-${index}`,
      );
      expected.push(...lines);
      forwarder.sink.status = round === 4 ? 503 : 200;
      const printed = journald.print('shop.service', fileOf(lines));
      await sleep(pauseMs);
      if (round % 4 !== 0) {
        await daemon.stop('SIGKILL');
        daemon = forwarder.launch();
      }
      await printed;
      await journald.print('other.service', fileOf(['INFO not ours']));
      if (round % 3 === 1) await journald.journalctl('--rotate');
      if (round % 4 === 2) await journald.restart();
    }
    await expect
      .poll(() => tally(forwarder.messages(), expected), { interval: 1000 })
      .toEqual({ lost: 0, repeated: 0 });
    expect(await forwarder.status()).toMatchObject({ losses: [], problems: [] });
    await daemon.stop();
    expect(tally(forwarder.messages('journal:shop'), expected)).toEqual({ lost: 0, repeated: 0 });
  });

  test("a real service manager's lines become lifecycle facts, and a trace is one event", async () => {
    const journald = await startJournald();
    const forwarder = await follow('sh*', journald.directory);
    await forwarder.start();
    const trace = ['java.lang.IllegalStateException: no stock', '\tat shop.Cart.add(Cart.java:7)'];
    const command = `/bin/sh -c 'cat ${fileOf(['<4>cache is \x1b[1mcold\x1b[0m', ...trace])}; sleep 0.2; exit 3'`;
    const limits = 'DefaultDependencies=no\nStartLimitBurst=2\nStartLimitIntervalSec=600';
    await journald.runService(
      'shop',
      `[Unit]\n${limits}\n[Service]\nExecStart=${command}\nRestart=always\nSyslogIdentifier=shop\n`,
    );

    const run = [{ kind: 'start' }, { kind: 'crash', exitCode: 3 }];
    await expect.poll(() => forwarder.facts('journal:shop')).toEqual([...run, ...run, { kind: 'gave-up' }]);
    const own = [
      { level: 'WARN', message: 'cache is cold' },
      { level: 'ERROR', message: trace.join('\n') },
    ];
    await expect
      .poll(() =>
        forwarder
          .events()
          .filter(({ message }) => /cold|stock/.test(message))
          .sort((a, b) => a.ts - b.ts || a.eventId.localeCompare(b.eventId)),
      )
      .toMatchObject([...own, ...own]);
  });

  test('a vacuum is a loss only if it took what was not read, and suppressed lines are one', async () => {
    const journald = await startJournald('RateLimitBurst=100', 'RateLimitIntervalSec=1s');
    await journald.print('shop.service', fileOf(['INFO history']));
    const forwarder = await follow('shop', journald.directory);
    const losses = async () => (await forwarder.status()).losses?.map(({ reason, count }) => `${reason} ${count}`);
    const daemon = await forwarder.start();
    await journald.print('shop.service', fileOf(['INFO read']));
    await expect.poll(() => forwarder.messages()).toEqual(['INFO read']);
    await daemon.stop();

    await journald.print('shop.service', fileOf(['INFO never read']));
    await journald.journalctl('--rotate');
    await journald.journalctl('--vacuum-size=1');
    await journald.print('shop.service', fileOf(['INFO after']));
    await forwarder.start();
    await expect.poll(() => forwarder.messages()).toEqual(['INFO read', 'INFO after']);
    expect(await losses()).toEqual(['journal-vacuumed 1']);

    await journald.print('shop.service', fileOf(Array(2000).fill('INFO flood')));
    // Journald says what it dropped with the unit's first line after the interval.
    await expect
      .poll(() => journald.print('shop.service', fileOf(['INFO calm'])).then(losses), { interval: 500 })
      .toContainEqual(expect.stringMatching(/^journal-suppressed/));
    await expect.poll(() => forwarder.messages().join('\n')).toMatch(/Suppressed \d+ messages from shop.service/);
  });
});
