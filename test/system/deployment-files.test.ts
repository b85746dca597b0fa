import { execFileSync, spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { setupGuide } from '../../src/guide/setup-guide.js';
import { blocksOf } from '../support/guide.js';
import { scratchFolder } from '../support/scratch.js';

// Needs systemd-analyze, docker-compose and actionlint. None of them needs a running daemon.

const run = (command: string, args: string[], cwd?: string, variables: object = {}) =>
  spawnSync(command, args, { cwd, env: { PATH: process.env.PATH, ...variables }, encoding: 'utf8' });

function composeConfig(cwd: string, variables?: object) {
  const { status, stdout, stderr } = run('docker-compose', ['config', '--format', 'json'], cwd, variables);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return JSON.parse(stdout).services;
}

test.each(['forwarder', 'backend'])('the %s unit is valid, and exposed at most 2.5', (role) => {
  const unit = resolve(`examples/systemd/server-doctor-${role}.service`);
  expect(run('systemd-analyze', ['verify', unit])).toMatchObject({ status: 0, stderr: '' });
  const report = execFileSync('systemd-analyze', ['security', '--offline=true', unit], { encoding: 'utf8' });
  expect(Number(/Overall exposure level for \S+ ([\d.]+)/.exec(report)?.[1])).toBeLessThanOrEqual(2.5);
});

test('the compose example starts both sides from one token', () => {
  const { app, forwarder, backend } = composeConfig('examples/docker-compose', { MCP_TOKEN: 'a-token' });
  expect([app, forwarder, backend].map(({ build }) => build.context)).toEqual([resolve(), resolve(), resolve()]);
  expect(forwarder.environment.MCP_TOKEN).toBe('a-token');
  expect(backend.environment.SERVER_DOCTOR_SERVERS).toBe('shop-api:a-token');
  expect(backend.ports).toMatchObject([{ host_ip: '127.0.0.1', target: 8080 }]);
  expect(forwarder.volumes.map(({ target, read_only }) => [target, read_only === true])).toEqual([
    ['/etc/server-doctor/forwarder.yml', true],
    ['/var/run/docker.sock', true],
    ['/state', false],
  ]);
});

test('the compose example refuses to start without a token', () => {
  expect(run('docker-compose', ['config'], 'examples/docker-compose', { MCP_TOKEN: '' }).stderr).toContain(
    'set it in .env',
  );
});

test("the guide's sidecar merges into a compose file of the user's", () => {
  const guide = setupGuide({ serverName: 'shop', backendUrl: 'https://doctor.example.com', token: 'a#token;1' });
  const folder = scratchFolder({
    'docker-compose.yml': 'services:\n  app:\n    image: shop\n',
    'docker-compose.override.yml': blocksOf(guide, 'yaml')[1],
    '.env': `${blocksOf(guide, 'sh')[0]}SERVER_DOCTOR_SOURCE=${resolve()}\n`,
  });
  expect(composeConfig(folder)).toMatchObject({
    app: { image: 'shop' },
    forwarder: { build: { context: resolve() }, environment: { MCP_TOKEN: 'a#token;1' } },
  });
});

test('the workflows pass actionlint', () => {
  expect(run('actionlint', globSync('.github/workflows/*.yml'))).toMatchObject({ status: 0, stdout: '' });
});
