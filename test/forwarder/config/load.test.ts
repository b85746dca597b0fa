import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadStateDir } from '../../../src/forwarder/config/find-source.js';
import { loadConfig, loadLogSettings } from '../../../src/forwarder/config/load.js';
import { forwarderJsonSchema } from '../../../src/forwarder/config/schema.js';
import { scratchFolder } from '../../support/scratch.js';

const MINIMAL = 'server: shop\nbackend:\n  url: https://doctor.example.com\n  token: s3cr3t-value\n';

function load(content, env = {}, files = {}) {
  const folder = scratchFolder({ 'forwarder.yml': content, ...files });
  return { folder, ...loadConfig(join(folder, 'forwarder.yml'), env).config };
}

function refusal(attempt) {
  try {
    attempt();
  } catch (error) {
    expect(error.exitCode).toBe(2);
    return error.message;
  }
  throw new Error('the config was accepted');
}

describe('forwarder.yml', () => {
  test('fills in defaults, and starts relative paths at the file', () => {
    const config = load(
      `${MINIMAL}stateDir: state\nlogs:\n  - path: logs/*.log\n    exclude: '*.gz'\nhealth:\n  - url: http://app/health?key=k\n`,
    );
    expect(config.stateDir).toBe(join(config.folder, 'state'));
    expect(config.logs).toEqual([
      { path: join(config.folder, 'logs/*.log'), exclude: ['/**/*.gz'], startAt: 'end', format: 'auto' },
    ]);
    expect(config.metrics).toMatchObject({ intervalMs: 10_000, scope: 'host' });
    expect(config.health).toMatchObject([{ name: 'app/health', intervalMs: 10_000 }]);
    expect(config.spoolMaxBytes).toBe(256 * 1024 * 1024);
  });

  test.each([
    ['unix:///run/docker.sock', '/run/docker.sock'],
    ['http://proxy', 'tcp://proxy:2375'],
    ['tcp://proxy:80', 'tcp://proxy:80'],
  ])('reads the Docker socket %s', (given, address) => {
    expect(load(`${MINIMAL}docker:\n  socket: ${given}\n`).dockerSocket).toBe(address);
  });

  test('keeps a path prefix in the routes', () => {
    const { backend } = load(MINIMAL.replace('.com', '.com/doctor/'));
    expect(backend.routes.logs).toBe('https://doctor.example.com/doctor/api/servers/shop/ingest/logs');
  });

  test('expands variables as text, never as YAML', () => {
    const content = `${MINIMAL.replace('s3cr3t-value', '${TOKEN}')}discordWebhookUrl: \${HOOK:-}\nmetrics:\n  interval: \${EVERY:-3s}\nmasking:\n  patterns: ['$\${literal}']\n`;
    const config = load(content, { TOKEN: '#a:[b]$&\r' });
    expect(config.backend.token).toBe('#a:[b]$&');
    expect(config.discordWebhookUrl).toBeUndefined();
    expect(config.metrics.intervalMs).toBe(3000);
    expect(config.masking.patterns).toEqual(['${literal}']);
  });

  test('keeps a token of digits as typed', () => {
    expect(load(MINIMAL.replace('s3cr3t-value', '00123e4')).backend.token).toBe('00123e4');
  });

  test('reads a token file as an editor saves it', () => {
    const config = load(MINIMAL.replace(/token: .*/, 'tokenFile: token.txt'), {}, { 'token.txt': '\ufeffabc\r\n' });
    expect(config.backend.token).toBe('abc');
  });

  test.each([
    ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['CR alone', (text) => text.replaceAll('\n', '\r')],
    ['blank lines and trailing spaces', (text) => `\n\n${text.replaceAll('\n', '  \n\n')}`],
    ['no-break spaces', (text) => text.replaceAll(' ', '\u00a0')],
    [
      'values in another case',
      (text) => text.replace('beginning', 'Beginning').replace('WARN', 'warn').replace('5s', '5S'),
    ],
  ])('gives the same result with %s', (_, save) => {
    const clean = `${MINIMAL}logs:\n  - path: /로그/app.log\n    startAt: beginning\n    minLevel: WARN\nmetrics:\n  interval: 5s\n`;
    expect({ ...load(save(clean)), folder: '' }).toEqual({ ...load(clean), folder: '' });
  });

  test('lists every problem at once, each with its line, key and fix', () => {
    const content =
      'server: shop\nbackend:\n  url: doctor:8080\n  tokn: s3cr3t-value\nlogs:\n  - path: ${LOG_DIR}/a.log\n    minLevel: loud\nmetrics:\n  interval: 10\n';
    expect(refusal(() => load(content)).split('\n')).toEqual([
      expect.stringMatching(/^5 problems in /),
      expect.stringMatching(/forwarder.yml:3: backend.url: .*http:\/\//),
      expect.stringMatching(/forwarder.yml:4: backend.tokn: .*did you mean token\?/),
      expect.stringMatching(/forwarder.yml:6: logs\[0\].path: .*LOG_DIR is not set/),
      expect.stringMatching(/forwarder.yml:7: logs\[0\].minLevel: .*WARN/),
      expect.stringMatching(/forwarder.yml:9: metrics.interval: .*10s/),
    ]);
  });

  test.each([
    ['', /server: is required[\s\S]*backend: is required/],
    ['just words', /key: value/],
    [MINIMAL.replace('  token', '\ttoken'), /:4: a tab/],
    [MINIMAL.replace('token: ', 'token:'), /:4: .*colon/],
    [MINIMAL.replace('token: ', 'token: "'), /quote/],
    [MINIMAL.replace('token: ', 'token: !'), /:4: .*quotes/],
    [MINIMAL.replace('token: ', 'token: Bearer '), /:4: backend.token: .*no spaces/],
    [MINIMAL.replace('token: s3cr3t-value', 'token:'), /backend.token: is required/],
    [MINIMAL.replace('https://', 'https://me:s3cr3t-value@'), /:3: backend.url: .*password/],
    [MINIMAL.replace('.com', '.com/api/servers/shop/ingest/logs'), /base URL/],
    [`${MINIMAL}  tokenFile: absent\n`, /:5: backend.tokenFile: .*not both/],
    [`${MINIMAL}  caFile: absent\n`, /:5: backend.caFile: there is no such file/],
    [`${MINIMAL}server: again\n`, /:5: .*twice/],
    [`${MINIMAL}logs:\n  - path: *.log\n`, /:6: .*\* in 'quotes'/],
    [`${MINIMAL}logs:\n  path: a.log\n`, /:5: logs: must be a list/],
    [`${MINIMAL}logs:\n  - path: a\n    encoding: utf-16le\n`, /:7: .*UTF-16/],
    [`${MINIMAL}logs:\n  - path: a\n    timezone: Asia/Soul\n`, /:7: logs\[0\].timezone/],
    [`${MINIMAL}logs:\n  - container: api\n`, /:6: logs\[0\].container: needs docker.socket/],
    [`${MINIMAL}logs:\n  - path: a\n    journal: b\n`, /:6: logs\[0\]: has path and journal; make each/],
    [`${MINIMAL}logs:\n  - name: shop\n`, /:6: logs\[0\].path: is required.*container/],
    [`${MINIMAL}logs:\n  - contianer: api\n`, /^1 problem[\s\S]*did you mean container/],
    [`${MINIMAL}logs:\n  - path: a\n    journalDirectory: b\n`, /:7: .*only beside `journal`/],
    [`${MINIMAL}docker:\n  socket: ssh://host\n`, /:6: docker.socket: .*tcp:/],
    [`${MINIMAL}masking:\n  patterns: ['(?<=a)b(']\n`, /:6: masking.patterns\[0\]/],
    [Buffer.from(`\ufeff${MINIMAL}`, 'utf16le'), /save it as UTF-8/],
  ])('refuses %j without quoting a secret', (content, expected) => {
    const message = refusal(() => load(content));
    expect(message).toMatch(expected);
    expect(message).not.toContain('s3cr3t');
  });

  test.each([
    'localhost:8080',
    '127.0.0.1',
    '[::1]',
    '10.1.2.3',
    '192.168.0.5',
    'backend:8080',
    'host.docker.internal',
  ])('allows plain HTTP to %s', (host) =>
    expect(load(MINIMAL.replace('https://doctor.example.com', `http://${host}`)).backend.url).toBe(`http://${host}`),
  );

  test.each(['doctor.example.com', '203.0.113.9', '172.32.0.1', '[2001:db8::1]', '10.example.com'])(
    'refuses plain HTTP to %s until it is allowed',
    (host) => {
      const content = MINIMAL.replace('https://doctor.example.com', `http://${host}`);
      expect(refusal(() => load(content))).toContain('allowPlainHttp');
      expect(load(`${content}  allowPlainHttp: true\n`).backend.url).toBe(`http://${host}`);
    },
  );

  test('gives the state folder and the log settings without the secrets', () => {
    const folder = scratchFolder({
      'f.yml': `${MINIMAL.replace('s3cr3t-value', '${UNSET}')}logs:\n  - path: /a.log\n`,
    });
    const file = join(folder, 'f.yml');
    expect(loadStateDir(file, { XDG_STATE_HOME: '/s' })).toBe('/s/server-doctor-forwarder/shop');
    expect(loadStateDir(file, { STATE_DIRECTORY: '/var/lib/a:/var/lib/b' })).toBe('/var/lib/a');
    expect(loadLogSettings(file, {}).logs).toMatchObject([{ path: '/a.log' }]);
  });

  test("finds a service's state folder while its file is broken", () => {
    const file = join(scratchFolder({ 'f.yml': 'server: "shop' }), 'f.yml');
    expect(loadStateDir(file, { STATE_DIRECTORY: '/state' })).toBe('/state');
    expect(refusal(() => loadStateDir(file, {}))).toContain('f.yml:1');
  });

  test('has a JSON Schema that describes every key and refuses others', () => {
    const { properties, required, additionalProperties } = forwarderJsonSchema();
    expect({ required, additionalProperties }).toEqual({
      required: ['server', 'backend'],
      additionalProperties: false,
    });
    const keys = Object.values({
      ...properties,
      ...properties.backend.properties,
      ...properties.logs.items.properties,
    });
    expect(keys.filter((key) => !key.description)).toEqual([]);
  });
});

describe('the environment', () => {
  const required = { MCP_LOG_INGEST_URL: 'https://doctor.example.com/x/api/servers/shop/ingest/logs', MCP_TOKEN: 't' };

  test('needs only the log URL and the token', () => {
    const { config } = loadConfig(undefined, { ...required, DISCORD_WEBHOOK_URL: '', HEALTH_URL: '', LOG_PATH: '' });
    expect(config).toMatchObject({ server: 'shop', logs: [], health: [], discordWebhookUrl: undefined });
    expect(config.backend.routes.metrics).toBe('https://doctor.example.com/x/api/servers/shop/ingest/metrics');
  });

  test('reads every variable in its own unit', () => {
    const { config } = loadConfig(undefined, {
      ...required,
      MCP_HEALTH_INGEST_URL: 'https://other.example.com/h',
      LOG_PATH: '/logs/a.log',
      START_AT_END: 'False',
      HEALTH_URL: 'http://app/health',
      HEALTH_INTERVAL: '7',
      ACTUATOR_URL: 'http://app/actuator/metrics',
      METRIC_INTERVAL: '3',
      BATCH_MAX_LINES: '100',
      FLUSH_INTERVAL_MS: '1000',
      HTTP_TIMEOUT_MS: '5000',
      STATE_DIRECTORY: '/state',
    });
    expect(config).toMatchObject({
      backend: { timeoutMs: 5000, routes: { health: 'https://other.example.com/h' } },
      logs: [{ path: '/logs/a.log', startAt: 'beginning' }],
      health: [{ intervalMs: 7000 }],
      metrics: { intervalMs: 3000, actuatorUrl: 'http://app/actuator/metrics' },
      batch: { maxEvents: 100, flushIntervalMs: 1000 },
      stateDir: '/state',
    });
  });

  test('names each wrong variable', () => {
    const env = { MCP_LOG_INGEST_URL: 'https://doctor.example.com', START_AT_END: 'maybe', METRIC_INTERVAL: 'soon' };
    const message = refusal(() => loadConfig(undefined, env));
    for (const name of ['MCP_LOG_INGEST_URL', 'MCP_TOKEN', 'START_AT_END', 'METRIC_INTERVAL'])
      expect(message).toContain(`  ${name}: `);
  });

  test('points to init when there is no config at all', () => {
    expect(refusal(() => loadConfig(undefined, {}))).toContain('init');
  });
});
