import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBackendProcess } from '../support/backend.js';
import { startCli } from '../support/cli.js';
import { freePort } from '../support/http.js';
import { scratchFolder } from '../support/scratch.js';

test('a forwarder reveals that the data folder was put back from an older copy', async () => {
  const [dataDir, copy, port] = [scratchFolder(), scratchFolder(), String(await freePort())];
  const start = (folder: string) =>
    startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: folder, SERVER_DOCTOR_PORT: port });
  let backend = await start(dataDir);
  const { token } = await backend.register('shop');
  const config = {
    server: 'shop',
    backend: { url: backend.url, token },
    stateDir: 'state',
    logs: [{ path: 'app.log', startAt: 'beginning' }],
  };
  const folder = scratchFolder({ 'forwarder.yml': JSON.stringify(config), 'app.log': '' });
  startCli([], { cwd: folder });
  const deliver = async (word: string) => {
    appendFileSync(join(folder, 'app.log'), `INFO ${word}\n`);
    await expect
      .poll(async () => JSON.stringify((await backend.api('GET', '/api/servers/shop/logs')).body))
      .toContain(word);
  };
  await deliver('kept');
  await backend.stop();
  cpSync(dataDir, copy, { recursive: true });

  backend = await start(dataDir);
  await deliver('forgotten');
  expect((await backend.stop()).stderr).not.toContain('restored');

  backend = await start(copy);
  await deliver('later');
  await deliver('latest');
  expect(backend.output().match(/was restored from a backup/g)).toHaveLength(1);
  const incidents = async () => JSON.stringify((await backend.api('GET', '/api/servers/shop/incidents')).body);
  await expect.poll(incidents).toContain('restored from a backup');
});
