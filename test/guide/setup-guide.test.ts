import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/forwarder/config/load.js';
import { setupGuide } from '../../src/guide/setup-guide.js';
import { STACKS } from '../../src/guide/stacks.js';
import { blocksOf } from '../support/guide.js';
import { scratchFolder } from '../support/scratch.js';

const backendUrl = 'https://doctor.example.com/sd';
const env = { MCP_TOKEN: 'a-token' };
const load = (text: string) => loadConfig(join(scratchFolder({ 'f.yml': text }), 'f.yml'), env).config;

test('every example config loads', () => {
  const files = globSync('examples/**/forwarder*.yml');
  expect(files.length).toBeGreaterThanOrEqual(2);
  for (const file of files) {
    const { logs, containers } = loadConfig(file, env).config;
    expect([...logs, ...containers], file).toHaveLength(1);
  }
});

test.each(STACKS)('the guide for %s has configs that load, and fits one tool answer', (stack) => {
  const guide = setupGuide({ serverName: '주문-api', backendUrl, token: 'a-token', stack });
  const [onHost, compose, inSidecar] = blocksOf(guide, 'yaml');
  const shared = { server: '주문-api', backend: { url: backendUrl } };
  expect(load(onHost)).toMatchObject({ ...shared, logs: [{ path: '/var/log/주문-api/*.log' }] });
  expect(load(inSidecar)).toMatchObject({
    ...shared,
    containers: [{ container: 'app' }],
    dockerSocket: '/var/run/docker.sock',
  });
  expect(load(inSidecar).health.map(({ url }) => new URL(url).hostname)).toEqual(stack === 'any' ? [] : ['app']);
  expect(load(onHost).metrics?.actuatorUrl !== undefined).toBe(stack === 'spring-boot');
  expect(Object.keys(parse(compose).services)).toEqual(['forwarder']);
  expect(guide.length).toBeLessThan(8000);
});

test("the guide prints the examples' own unit and sidecar", () => {
  const guide = setupGuide({ backendUrl });
  const { build: _, ...sidecar } = parse(readFileSync('examples/docker-compose/docker-compose.yml', 'utf8')).services
    .forwarder;
  expect(parse(blocksOf(guide, 'yaml')[1]).services.forwarder).toMatchObject(sidecar);
  expect(blocksOf(guide, 'ini')).toEqual([readFileSync('examples/systemd/server-doctor-forwarder.service', 'utf8')]);
});

test('a name that YAML would take for a value stays a name', () => {
  expect(load(blocksOf(setupGuide({ serverName: 'null', backendUrl }), 'yaml')[0]).server).toBe('null');
});

test.each(['plain_1', 'a$b#c;d', 'it\'s"$HOME`\\'])('the token %s survives the shell that reads .env', (token) => {
  const [dotEnv] = blocksOf(setupGuide({ serverName: 'shop', backendUrl, token }), 'sh');
  expect(execFileSync('sh', ['-c', `${dotEnv}printf %s "$MCP_TOKEN"`], { encoding: 'utf8' })).toBe(token);
});
