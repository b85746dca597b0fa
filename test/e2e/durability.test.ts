import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EXECUTABLE, runCli } from '../support/cli.js';
import { setUpDaemon } from '../support/daemon.js';
import { lines, text } from '../support/rig.js';

const [first, second, third] = ['first', 'second', 'third'].map((name) => lines(name, 5));

test('status shows positions, lag, the spool and problems, needs no secret, and exits 1 when nothing runs', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: 'app.log' }, { path: 'missing.log' }] });
  const status = (...args: string[]) => runCli(['status', ...args], { cwd: daemon.folder });
  expect(await status()).toMatchObject({ code: 1, stdout: expect.stringContaining('not running') });

  const forwarder = await daemon.start();
  daemon.append(first);
  await expect.poll(daemon.stored).toEqual(first);
  daemon.sink.answer = 'hang';
  daemon.append(second);
  const report = async () => JSON.parse((await status('--json')).stdout);
  await expect.poll(report).toMatchObject({
    running: true,
    stuck: null,
    files: [{ path: daemon.path('app.log'), size: text([...first, ...second]).length, lagBytes: text(second).length }],
    spoolBytes: expect.toSatisfy((bytes: number) => bytes > 0),
  });
  const { code, stdout } = await status();
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /app\.log: at byte 375 of 375, lag 190 B\nLosses +none\nProblems +.*missing\.log: no such file/,
  );
  expect(daemon.heartbeats.at(-1)).toMatchObject({ files: 1, losses: [], problems: [{ kind: 'logs' }] });

  forwarder.child.kill('SIGSTOP');
  expect(await status()).toMatchObject({ code: 1, stdout: expect.stringContaining('stuck') });
  await forwarder.stop('SIGKILL');
  expect(await report()).toMatchObject({ running: false });
});

test('a second daemon on one state folder refuses, and a lock left by kill -9 stops nobody', async () => {
  const daemon = await setUpDaemon({ stateDir: `a/very/${'long/'.repeat(25)}state` });
  const running = await daemon.start();
  const refused = await daemon.launch().exited;
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('Another forwarder is using') });
  await running.stop('SIGKILL');
  daemon.append(first);
  await daemon.start();
  await expect.poll(daemon.stored).toEqual(first);
});

test('SIGTERM with a backend that never answers exits cleanly, and the spool outlives the log', async () => {
  const daemon = await setUpDaemon();
  const forwarder = await daemon.start();
  daemon.sink.answer = 'hang';
  daemon.append(first);
  expect(await forwarder.stop()).toMatchObject({ code: 0 });
  // Only a stop that ran to its end removes the socket.
  expect(fs.readdirSync(daemon.path('state')).join()).not.toMatch(/\.sock/);
  fs.rmSync(daemon.path('app.log'));
  daemon.sink.answer = 200;
  await daemon.start();
  await expect.poll(daemon.stored).toEqual(first);
});

test('a state folder that cannot be made stops neither delivery, nor status, nor a reload', async () => {
  const daemon = await setUpDaemon({ stateDir: 'app.log/state' });
  const forwarder = daemon.launch();
  await forwarder.waitFor(/a restart may repeat/);
  daemon.append(first);
  await expect.poll(daemon.stored).toEqual(first);
  forwarder.child.kill('SIGHUP');
  daemon.append(second);
  await forwarder.waitFor(/reloaded/);
  daemon.append(third);
  await expect.poll(daemon.stored).toEqual([...first, ...second, ...third]);
  if (process.platform === 'linux') expect(await runCli(['status'], { cwd: daemon.folder })).toMatchObject({ code: 0 });
});

test('feeds on its own log: the glob matches our stderr, and nothing grows', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: '*.log', startAt: 'beginning' }] });
  daemon.sink.answer = 401;
  const own = fs.openSync(join(daemon.folder, 'own.log'), 'a');
  const child = spawn(process.execPath, [EXECUTABLE], {
    cwd: daemon.folder,
    env: daemon.env,
    stdio: ['ignore', own, own],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ownLog = () => fs.readFileSync(daemon.path('own.log'), 'utf8');
  daemon.append(['ERROR a customer said something private']);
  await expect.poll(ownLog).toMatch(/token was refused/);
  daemon.sink.answer = 200;
  await expect.poll(() => daemon.stored().join()).toMatch(/working again/);
  expect(ownLog()).not.toMatch(/private/);
  expect(ownLog().split('\n').length).toBeLessThan(10);
});
