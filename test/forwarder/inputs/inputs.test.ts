import { appendFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startDockerStandIn } from '../../support/docker-stand-in.js';
import { setUpForwarder } from '../../support/sink.js';

test('a named file and a container are read together, and `reload` refuses a wrong config', async () => {
  const engine = await startDockerStandIn();
  const app = engine.create('app').start();
  const logs = [{ path: 'app.log', name: 'shop' }, { container: 'app' }];
  const forwarder = await setUpForwarder({ logs, docker: { socket: engine.socket } });
  writeFileSync(forwarder.path('app.log'), '');
  expect(await forwarder.cli('reload')).toMatchObject({ code: 1, stderr: expect.stringContaining('No forwarder') });
  const daemon = await forwarder.start();
  expect(await forwarder.cli('reload')).toMatchObject({ code: 0 });
  await daemon.waitFor(/reloaded the config/);

  appendFileSync(forwarder.path('app.log'), 'INFO from the file\n');
  app.write('INFO from stdout\n');
  await expect.poll(() => forwarder.messages('shop')).toEqual(['INFO from the file']);
  await expect.poll(() => forwarder.messages('container:app')).toEqual(['INFO from stdout']);

  writeFileSync(forwarder.path('forwarder.yml'), 'server: shop\n');
  expect(await forwarder.cli('reload')).toMatchObject({ code: 2, stderr: expect.stringContaining('backend') });
  expect(await daemon.stop()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Warning') });
});
