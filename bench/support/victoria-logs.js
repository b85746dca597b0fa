// VictoriaLogs with its default storage settings, on throwaway data.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { folderBytes, usageOf } from './process-usage.js';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Runs `use` against the executable `program`, then removes everything. */
export async function withVictoriaLogs(program, use) {
  const folder = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [`-storageDataPath=${folder}`, `-httpListenAddr=${address}`, '-loggerLevel=ERROR'];
  // Its search for part of an id in many events can outlast the default.
  flags.push('-search.maxQueryDuration=10m');
  const child = spawn(program, flags, { stdio: ['ignore', 'ignore', 'inherit'] });
  const exited = once(child, 'exit');

  async function call(path, body) {
    const headers = { 'content-type': 'application/stream+json' };
    const reply = await request(`http://${address}${path}`, body && { method: 'POST', headers, body });
    const text = await reply.body.text();
    if (reply.statusCode !== 200) throw new Error(`VictoriaLogs answered ${reply.statusCode}: ${text}`);
    return text;
  }
  const stop = () => child.kill() && exited;

  try {
    while (!(await call('/health').catch(() => false))) {
      if (await Promise.race([exited, sleep(50)])) throw new Error('VictoriaLogs did not start.');
    }
    return await use({
      call,
      cpuSeconds: () => usageOf(child.pid).cpuSeconds,
      peakMegabytes: () => Math.round(usageOf(child.pid).peakMb),
      async stopAndMeasureDisk() {
        await stop();
        return folderBytes(folder);
      },
    });
  } finally {
    await stop();
    rmSync(folder, { recursive: true });
  }
}
