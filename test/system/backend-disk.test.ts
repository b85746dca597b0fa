import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, rmSync, statfsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { apiClient, ingestClient } from '../support/backend.js';
import { startCli } from '../support/cli.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { noise } from '../support/noise.js';
import { MB } from '../support/quantities.js';
import { scratchFolder } from '../support/scratch.js';

const ADMIN_TOKEN = 'admin-token-of-the-disk-test';

/** A tmpfs in a mount namespace of its own. `outside` is its path for this process, and `under` runs a command inside. */
async function smallDisk(megabytes: number) {
  const path = scratchFolder();
  const script = `mount -t tmpfs -o size=${megabytes}m tmpfs "$0" && echo && exec cat`;
  const holder = spawn('unshare', ['--mount', 'sh', '-c', script, path], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const outside = `/proc/${holder.pid}/root${path}`;
  return {
    path,
    outside,
    under: ['nsenter', `--target=${holder.pid}`, '--mount'],
    fill() {
      const { bavail, bsize } = statfsSync(outside);
      expect(() => appendFileSync(`${outside}/other`, Buffer.alloc(bavail * bsize + 4 * MB))).toThrow(/ENOSPC/);
    },
    empty: () => rmSync(`${outside}/other`),
  };
}

async function startBackend(under: string[], dataDir: string, discordApiUrl: string) {
  const env = {
    PATH: process.env.PATH,
    SERVER_DOCTOR_ADMIN_TOKEN: ADMIN_TOKEN,
    SERVER_DOCTOR_SERVERS: 'shop-api:ingest-token-of-the-disk-test',
  };
  const flags = ['--port', '0', '--data-dir', dataDir, '--discord-api-url', discordApiUrl];
  const cli = startCli(['backend', ...flags], { under, env });
  const url = (await cli.waitFor(/listening on (\S+) /))[1] as string;
  const headers = { 'x-discord-webhook-url': webhookUrl() };
  const server = ingestClient(url, 'shop-api', 'ingest-token-of-the-disk-test', { headers });
  return { ...cli, server, api: apiClient(url, ADMIN_TOKEN) };
}

test.each(['SIGTERM', 'SIGKILL'] as const)(
  'on a disk that another file keeps full, it stores, alerts, and starts again after %s',
  async (signal) => {
    const [disk, discord] = [await smallDisk(48), await startDiscord()];
    const start = () => startBackend(disk.under, `${disk.path}/data`, discord.apiUrl);
    let backend = await start();
    const health = async () => (await backend.api('GET', '/healthz')).body.status;
    const sendWhileFilling = async (label: string) => {
      for (let batch = 0; batch < 30; batch++) {
        disk.fill();
        await backend.server.logs(noise(MB / 2, `${label}-${batch}`));
      }
      const { body } = await backend.api('GET', '/api/servers/shop-api/logs?limit=1');
      expect(body.events[0].message).toContain(`${label}-29`);
    };
    await backend.server.logs(noise(2 * MB));
    expect(await health()).toBe('ok');

    await sendWhileFilling('before');
    await expect.poll(health).toBe('degraded');
    await expect.poll(() => discord.messages[0]?.text).toContain('disk is full');

    await backend.stop(signal);
    disk.fill();
    backend = await start();
    await sendWhileFilling('after');

    disk.empty();
    await expect.poll(health).toBe('ok');
    await expect.poll(() => discord.messages.at(-1)?.text).toContain('has room again');
  },
);

test('a first start on a full disk names the cause', async () => {
  const disk = await smallDisk(1);
  disk.fill();
  const { code, stderr } = await startCli(['backend', '--port', '0', '--data-dir', `${disk.path}/data`], {
    under: disk.under,
    env: { PATH: process.env.PATH },
  }).exited;
  expect([code, stderr]).toEqual([1, expect.stringContaining('Free some space')]);
});

test('with its stderr on a full disk it goes on, and logs again once there is room', async () => {
  const [disk, discord] = [await smallDisk(1), await startDiscord()];
  disk.fill();
  const under = [...disk.under, 'sh', '-c', `exec "$@" 2>>${disk.path}/stderr`, 'sh'];
  const { server } = await startBackend(under, scratchFolder(), discord.apiUrl);
  const causeWarning = async () => {
    await server.post('logs', [{ ts: Date.now(), level: 'INFO', message: 'a' }], { 'x-discord-webhook-url': 'wrong' });
    await server.logs([{}]);
  };
  await causeWarning();
  await causeWarning();
  disk.empty();
  await causeWarning();
  expect(readFileSync(`${disk.outside}/stderr`, 'utf8').match(/Ignoring the webhook/g)).toHaveLength(1);
});
