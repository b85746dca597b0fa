import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { registerServer } from '../../src/backend/registration.js';
import { startTestBackend } from '../support/backend.js';
import { startEngine } from '../support/docker-engine.js';
import { connectTestClient } from '../support/mcp.js';
import { isRoot } from '../support/namespace.js';
import { scratchFolder } from '../support/scratch.js';
import { setUpForwarder, tally } from '../support/sink.js';

const ROUNDS = 20;
const LINES_PER_ROUND = 5000;

describe.runIf(isRoot)('on a real Docker engine', { timeout: 240_000 }, () => {
  test('100,000 lines arrive once through kill -9, restarts, rotation, an outage and a restart of the engine', async () => {
    const engine = await startEngine();
    const forwarder = await setUpForwarder({ logs: [{ container: 'app' }], docker: { socket: engine.socket } });
    let daemon = await forwarder.start();
    // The app prints each round that it is handed, so that no restart falls within one.
    const rounds = scratchFolder();
    const script = `trap exit TERM; while :; do for name in $(ls /rounds | grep out$); do
      cat /rounds/$name & cat /rounds/\${name%out}err >&2; wait; rm /rounds/$name; done; usleep 20000; done`;
    const rotation = ['--log-opt=max-size=200k', '--log-opt=max-file=200'];
    await engine.run('app', script, `--volume=${rounds}:/rounds`, '--stop-timeout=30', '--restart=always', ...rotation);

    const expected: string[] = [];
    const pauses = fc.sample(fc.integer({ min: 0, max: 900 }), { seed: 15, numRuns: ROUNDS });
    for (const [round, pauseMs] of pauses.entries()) {
      // Every tenth line is the same as the others, and some have a trace.
      const lineOf = (index: number) =>
        index % 10 === 0
          ? 'INFO the same again'
          : `${index % 100 === 1 ? 'ERROR' : 'INFO'} line ${round}-${index}${index % 100 === 1 ? '\n\tat shop.Cart.add(Cart.java:7)' : ''}`;
      const lines = Array.from({ length: LINES_PER_ROUND }, (_, index) => lineOf(index));
      expected.push(...lines);
      writeFileSync(join(rounds, `${round}.err`), `${lines.slice(4000).join('\n')}\n`);
      writeFileSync(join(rounds, 'next'), `${lines.slice(0, 4000).join('\n')}\n`);
      renameSync(join(rounds, 'next'), join(rounds, `${round}.out`));
      forwarder.sink.status = round === 6 || round === 7 ? 503 : 200;
      await sleep(pauseMs);
      if (round % 3 !== 0) {
        await daemon.stop('SIGKILL');
        daemon = forwarder.launch();
      }
      await expect.poll(() => existsSync(join(rounds, `${round}.out`))).toBe(false);
      if (round % 5 === 3) await engine.docker('restart', 'app');
      if (round === 12) await engine.restart();
    }
    const linesOf = (records: string[]) => records.flatMap((record) => record.split('\n'));
    await expect
      .poll(() => tally(linesOf(forwarder.messages()), linesOf(expected)), { interval: 1000 })
      .toEqual({ lost: 0, repeated: 0 });
    const startedAt = Date.parse(await engine.docker('inspect', '--format={{.State.StartedAt}}', 'app'));
    await expect
      .poll(() => forwarder.factEvents().filter(({ ts }) => ts >= startedAt))
      .toMatchObject([{ lifecycle: { kind: 'start' } }]);
    expect(await forwarder.status()).toMatchObject({ losses: [], problems: [] });
    await daemon.stop();
    expect(tally(linesOf(forwarder.messages()), linesOf(expected))).toEqual({ lost: 0, repeated: 0 });
    expect(forwarder.facts().filter(({ kind }) => kind === 'crash')).toEqual([]);
  });

  test('reads every kind of container from its first line, and reports exits and usage', async () => {
    const engine = await startEngine();
    const forwarder = await setUpForwarder({
      logs: [{ container: '*' }],
      docker: { socket: engine.socket },
      metrics: { interval: '500ms' },
    });
    await forwarder.start();
    const long = `INFO ${'long '.repeat(8000)}end`;
    const script = `echo INFO first; echo ${long}; echo WARN password=hunter2x >&2; sleep 1; printf 'INFO no newline'`;
    const kinds = {
      plain: [],
      tty: ['--tty'],
      local: ['--log-driver=local'],
      cached: ['--log-driver=syslog', '--log-opt=syslog-address=udp://127.0.0.1:514'],
      passing: ['--rm'],
    };
    for (const [name, options] of Object.entries(kinds)) {
      // Docker may not pass on what is written at the very exit, and a removed container cannot be asked again.
      await engine.run(name, name === 'passing' ? `${script}; echo; sleep 3` : script, ...options);
    }
    // The first run eats memory until it is killed. The second holds most of its limit.
    const hog = `trap exit TERM; if [ ! -e /ran ]; then touch /ran; exec tail /dev/zero; fi
      dd if=/dev/zero of=/dev/shm/held bs=1M count=26 2>/dev/null; while :; do usleep 50000; done`;
    await engine.run('hog', hog, '--memory=32m', '--memory-swap=32m', '--restart=always');
    await engine.run('failing', 'exit 3', '--restart=on-failure:1');

    const expected = ['INFO first', long, 'INFO no newline', 'WARN password=[MASKED]'];
    for (const name of Object.keys(kinds)) {
      await expect.poll(() => forwarder.messages(`container:${name}`).sort(), { message: name }).toEqual(expected);
    }
    const usage = () =>
      forwarder.samples.flatMap(({ containers = [] }) => containers).findLast(({ name }) => name === 'hog');
    await expect.poll(() => usage()?.memoryUsed).toBeGreaterThan(26 * 2 ** 20);
    await expect.poll(usage).toMatchObject({ memoryMax: 32 * 2 ** 20, cpuUsage: expect.any(Number) });

    await engine.docker('stop', 'hog');
    const start = { kind: 'start', version: expect.stringMatching(/^busybox [\da-f]{12}$/) };
    await expect
      .poll(() => forwarder.facts('container:hog'))
      .toEqual([start, { kind: 'oom-kill' }, { kind: 'crash', exitCode: 137 }, start, { kind: 'stop', exitCode: 0 }]);
    const crash = { kind: 'crash', exitCode: 3 };
    expect(forwarder.facts('container:failing')).toEqual([start, crash, start, crash, { kind: 'gave-up' }]);

    // A restart adds to the log of a TTY whose last line had no end.
    await engine.docker('start', 'tty');
    await expect
      .poll(() => tally(forwarder.messages('container:tty'), [...expected, ...expected]))
      .toEqual({ lost: 0, repeated: 0 });
    expect(await forwarder.status()).toMatchObject({ losses: [], problems: [] });
  });

  test('one diagnosis names the hog beside an innocent app', async () => {
    const [engine, backend] = await Promise.all([startEngine(), startTestBackend()]);
    const { ingestToken: token } = await registerServer(backend.context, 'shop', {});
    const forwarder = await setUpForwarder({
      backend: { url: backend.url, token },
      logs: [{ container: '*' }],
      docker: { socket: engine.socket },
      metrics: { interval: '500ms' },
    });
    forwarder.launch();
    await engine.run('innocent', 'while :; do echo INFO served; sleep 1; done', '--memory=64m');
    await engine.run('hog', 'dd if=/dev/zero of=/dev/shm/held bs=1M count=59 2>/dev/null; sleep 600', '--memory=64m');
    const mcp = await connectTestClient(backend.url, backend.adminToken);
    const diagnose = () => mcp.text('diagnose_server', { serverName: 'shop' });
    await expect.poll(diagnose, { interval: 500 }).toMatch(/memory is at 9\d% of its limit.*\n.*\ncontainer:hog/);
  });
});
