import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { EXECUTABLE, runCli } from '../support/cli.js';
import { setUpDaemon } from '../support/daemon.js';
import { lines, text } from '../support/rig.js';

/** A tunnel to `url` that passes on `bytesPerSecond` of each connection. */
async function throttle(url: string, bytesPerSecond: number) {
  const tunnel = createServer((socket) => {
    const slowly = async function* (chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        await sleep((1000 * chunk.length) / bytesPerSecond);
        yield chunk;
      }
    };
    pipeline(socket, slowly, connect(Number(new URL(url).port), '127.0.0.1'), socket, () => {});
  }).listen(0, '127.0.0.1');
  await once(tunnel, 'listening');
  onTestFinished(() => void tunnel.close());
  return `http://127.0.0.1:${tunnel.address().port}`;
}

test('a backlog gets through a tunnel that is too slow for a whole batch', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: 'app.log', startAt: 'beginning' }] });
  const config = JSON.parse(fs.readFileSync(daemon.path('forwarder.yml'), 'utf8'));
  Object.assign(config.backend, { url: await throttle(config.backend.url, 500_000), timeout: '1s' });
  fs.writeFileSync(daemon.path('forwarder.yml'), JSON.stringify(config));
  const backlog = lines('backlog', 10_000);
  daemon.append(backlog);
  await daemon.start();
  await expect.poll(() => daemon.stored().length).toBe(backlog.length);
});

test.skipIf(process.platform !== 'linux')('under ulimit -n 64, 500 files are followed and status answers', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: 'logs/*.log', startAt: 'beginning' }] });
  fs.mkdirSync(daemon.path('logs'));
  const writeAll = (word: string) => {
    for (let file = 0; file < 500; file++)
      fs.appendFileSync(daemon.path(`logs/f${file}x.log`), `INFO ${word} ${file}\n`);
  };
  writeAll('first');
  const child = spawn('/bin/sh', ['-c', 'ulimit -n 64 && exec "$@"', 'sh', process.execPath, EXECUTABLE], {
    cwd: daemon.folder,
    env: daemon.env,
    stdio: 'ignore',
  });
  onTestFinished(async () => void (child.kill('SIGKILL') && (await once(child, 'close'))));
  await expect.poll(() => daemon.stored().length).toBe(500);
  writeAll('second');
  await expect.poll(() => daemon.stored().length).toBe(1000);
  const { stdout } = await runCli(['status', '--json'], { cwd: daemon.folder });
  expect(JSON.parse(stdout)).toMatchObject({ running: true, problems: [], losses: [] });
});

test('job folders that come and go are all read, through several renewals of the watcher', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: 'jobs/*/out.log' }] });
  await daemon.start();
  for (let wave = 1; wave <= 3; wave++) {
    for (let job = 0; job < 40; job++) {
      fs.mkdirSync(daemon.path(`jobs/${wave}-${job}`), { recursive: true });
      fs.writeFileSync(daemon.path(`jobs/${wave}-${job}/out.log`), text(lines(`job ${wave}-${job}`, 1)));
    }
    await expect.poll(() => daemon.stored().length).toBe(wave * 40);
    for (let job = 0; job < 40; job++) fs.rmSync(daemon.path(`jobs/${wave}-${job}`), { recursive: true });
  }
  expect(daemon.heartbeats.at(-1)?.losses).toEqual([]);
});

test.skipIf(process.platform !== 'linux')('files that come and go while it is frozen are counted as gone', async () => {
  const daemon = await setUpDaemon({ logs: [{ path: '*.log' }] });
  const { child } = await daemon.start();
  const watches = () =>
    fs.readdirSync(`/proc/${child.pid}/fdinfo`).map((fd) => readIfThere(`/proc/${child.pid}/fdinfo/${fd}`));
  await expect.poll(() => watches().join()).toMatch(/inotify wd/);
  child.kill('SIGSTOP');
  await expect.poll(() => readIfThere(`/proc/${child.pid}/status`)).toMatch(/State:\s+T/);
  for (let file = 0; file < 200; file++) {
    fs.writeFileSync(daemon.path(`short${file}x.log`), 'INFO short-lived\n');
    fs.rmSync(daemon.path(`short${file}x.log`));
  }
  child.kill('SIGCONT');
  await expect.poll(() => daemon.heartbeats.at(-1)?.losses).toMatchObject([{ reason: 'file-gone', count: 200 }]);
});

function readIfThere(path: string) {
  try {
    return fs.readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

test('a proxy that cannot be used is a config error, with no stack trace', async () => {
  const daemon = await setUpDaemon({ backend: { url: 'https://doctor.invalid', token: 't' } });
  const { code, stderr } = await runCli([], { cwd: daemon.folder, env: { https_proxy: 'socks4://127.0.0.1:1' } });
  expect([code, stderr.trim().split('\n').at(-1)]).toEqual([2, expect.stringContaining('variable https_proxy')]);
});
