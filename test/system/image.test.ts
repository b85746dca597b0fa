import { cpSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { startEngine } from '../support/docker-engine.js';
import { isRoot, output } from '../support/namespace.js';
import { scratchFolder } from '../support/scratch.js';

// The real Dockerfile and the real compose example, on an engine of the test's own. Needs the npm registry.

type Engine = Awaited<ReturnType<typeof startEngine>>;

/** Nothing can be pulled, so the base image is made of this Node.js, its npm, and a cache of the locked packages. */
async function importBaseImage(engine: Engine) {
  const root = scratchFolder();
  const npm = resolve(realpathSync(await output('which', ['npm'])), '../..');
  const libraries = (await output('ldd', [process.execPath])).match(/\/\S+(?= \()/g) ?? [];
  // Native addons need these beside what Node.js does.
  const system = dirname(libraries.find((file) => file.endsWith('/libc.so.6')) ?? '');
  const forAddons = ['librt.so.1', 'libutil.so.1'].map((name) => join(system, name));
  for (const file of [process.execPath, ...libraries, ...forAddons])
    cpSync(file, join(root, resolve(file)), { dereference: true });
  cpSync(npm, join(root, 'npm'), { recursive: true });
  for (const folder of ['usr/local/bin', 'usr/bin', 'etc', 'tmp']) mkdirSync(join(root, folder), { recursive: true });
  symlinkSync('/npm/bin/npm-cli.js', join(root, 'usr/local/bin/npm'));
  symlinkSync('/bin/env', join(root, 'usr/bin/env'));
  const project = scratchFolder({
    'package.json': readFileSync('package.json'),
    'package-lock.json': readFileSync('package-lock.json'),
  });
  await output('npm', ['ci', '--ignore-scripts', '--no-audit', `--cache=${root}/cache`], { cwd: project });
  const path = `PATH=/usr/local/bin:${dirname(process.execPath)}:/bin`;
  await engine.importImage('node:24-slim', root, `ENV ${path} npm_config_cache=/cache npm_config_offline=true`);
}

test.runIf(isRoot)('the compose example comes up, is diagnosed, reloads and stops', { timeout: 600_000 }, async () => {
  const engine = await startEngine({ network: true });
  await importBaseImage(engine);
  // Compose builds only through BuildKit, which would ask a registry about the base image.
  await engine.docker(
    'build',
    '--network=none',
    ...['app', 'forwarder', 'backend'].map((name) => `--tag=shop-${name}`),
    '.',
  );

  const folder = join(scratchFolder(), 'shop');
  cpSync('examples/docker-compose', folder, { recursive: true });
  writeFileSync(join(folder, '.env'), 'MCP_TOKEN=a-token\n');
  const compose = (...args: string[]) => output('docker-compose', args, { cwd: folder, env: engine.env });
  const command = (service: string, ...args: string[]) =>
    compose('exec', '-T', service, 'server-doctor-forwarder', ...args).catch(String);
  const inspect = (service: string, field: string) =>
    engine.docker('inspect', `--format={{${field}}}`, `shop-${service}-1`);
  const slowly = { interval: 1000 };
  await compose('up', '--detach', '--no-build');

  await expect
    .poll(() => command('forwarder', 'check'), slowly)
    .toMatch(/container: app: shop-app-1[\s\S]*Ready to run/);
  const [token] = /sd_read_\w+/.exec(await command('backend', 'token', 'create')) ?? [];
  const callTool = (name: string, input: object = {}) => {
    const params = { name: `ServerDoctor-${name}`, arguments: input };
    const headers = [
      `authorization: Bearer ${token}`,
      'accept: application/json, text/event-stream',
      'content-type: application/json',
    ];
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
    return engine.namespace.run(
      'curl',
      '-sS',
      '--noproxy',
      '*',
      ...headers.flatMap((header) => ['-H', header]),
      '-d',
      body,
      'http://127.0.0.1:8080/mcp',
    );
  };
  await expect
    .poll(() => callTool('diagnose_server', { serverName: 'shop-api' }), slowly)
    .toMatch(/Connection is not available/);
  expect(await callTool('get_setup_guide')).toContain('[Service]');
  expect(await inspect('app', 'len .Mounts')).toBe('1');
  for (const service of ['forwarder', 'backend']) {
    const [, script] = JSON.parse(await inspect(service, 'json .Config.Healthcheck.Test'));
    await compose('exec', '-T', service, 'sh', '-c', script);
  }

  // A reload takes the new config, in which the forwarder must leave itself out.
  const config = join(folder, 'forwarder.yml');
  writeFileSync(config, readFileSync(config, 'utf8').replace('container: app', "container: '*'"));
  expect(await command('forwarder', 'reload')).toContain('reloading');
  const sources = async () => (await command('forwarder', 'status')).match(/container:\w+/g)?.sort();
  await expect.poll(sources, slowly).toEqual(['container:app', 'container:backend']);
  // It leaves the restart policy alone, which `docker kill --signal HUP` does not.
  const { pid } = JSON.parse(await command('forwarder', 'status', '--json'));
  await engine.namespace.run('sh', '-c', `kill -9 ${pid}`);
  await expect.poll(() => inspect('forwarder', '.RestartCount'), slowly).toBe('1');
  await expect.poll(sources, slowly).toHaveLength(2);

  // With the backend gone its name is asked of the outside DNS, which does not answer. Docker would kill after 5 s.
  await compose('stop', 'backend', 'app');
  await expect.poll(() => command('forwarder', 'status'), slowly).toMatch(/http:\/\/backend:8080: /);
  await compose('stop', '--timeout=5', 'forwarder');
  expect(await inspect('backend', '.State.ExitCode')).toBe('0');
  expect(['0', '143']).toContain(await inspect('forwarder', '.State.ExitCode'));

  // An app with another uid can write to a log volume that the forwarder mounted first.
  await engine.docker('run', '--rm', '--volume=logs:/logs:ro', 'shop-forwarder', '--version');
  await engine.docker('run', '--rm', '--user=4321', '--volume=logs:/var/log', 'busybox', 'touch', '/var/log/app.log');
});
