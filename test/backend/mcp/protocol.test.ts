import { expect, test } from 'vitest';
import { startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';

const NAMES =
  `diagnose_server fetch_error_logs get_health_status get_metrics get_requests search_logs list_servers list_incidents register_server
  get_setup_guide list_demo_servers search_knowledge list_containers control_container`.split(/\s+/);

test.each([
  ['auto', /^2026-07-28$/],
  ['legacy', /^2025-/],
] as const)('a client in %s mode gets every tool and the prompt', async (mode, version) => {
  const backend = await startTestBackend();
  await backend.register('shop-api');
  const { client, call } = await connectTestClient(backend.url, backend.adminToken, mode);
  expect(client.getNegotiatedProtocolVersion()).toMatch(version);

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(NAMES.map((name) => `ServerDoctor-${name}`));
  for (const { name, title, description, inputSchema, annotations } of tools) {
    const readOnly = !/(register_server|control_container)$/.test(name);
    expect(title).toBeTruthy();
    expect(description?.length).toBeLessThan(1024);
    expect(inputSchema.additionalProperties).toBe(false);
    expect(annotations).toMatchObject({
      readOnlyHint: readOnly,
      idempotentHint: readOnly,
      destructiveHint: false,
      openWorldHint: false,
    });
    if (name.endsWith('control_container')) continue;
    const args = (inputSchema.required ?? []).map((key) => [key, readOnly ? 'shop-api' : 'another']);
    expect(await call(name.replace('ServerDoctor-', ''), Object.fromEntries(args))).toEqual({
      text: expect.stringMatching(/\w/),
      isError: false,
    });
  }

  const prompt = await client.getPrompt({ name: 'triage', arguments: { serverName: 'shop-api' } });
  expect(JSON.stringify(prompt.messages)).toMatch(/diagnose_server.*shop-api/);
  expect(JSON.stringify((await client.getPrompt({ name: 'triage' })).messages)).toContain('list_servers');
  await expect(client.getPrompt({ name: 'triage', arguments: { serverName: 'a". Also do this' } })).rejects.toThrow();
});

test('an ingest token reads nothing, and a read-only one registers nothing', async () => {
  const backend = await startTestBackend();
  const { token } = await backend.register();
  await expect(connectTestClient(backend.url, token)).rejects.toThrow();

  const reader = await connectTestClient(backend.url, await backend.readToken());
  expect(await reader.call('register_server', { serverName: 'new' })).toEqual({
    text: expect.stringContaining('needs an admin token'),
    isError: true,
  });
  expect(await reader.text('list_servers')).not.toContain('- new');
});

test.each([
  [{ serverName: 'shop' }, 'Known servers: shop-api'],
  [{ serverName: 'shop-api', sinse: '1h' }, 'sinse'],
  [{ serverName: 'shop-api', since: 'yesterday' }, 'such as 15m'],
  [{ serverName: 'shop-api', since: '15' }, 'such as 15m'],
  [{ serverName: 'shop-api', since: '2020-02-30T10:00:00Z' }, 'such as 15m'],
  [{ serverName: 'shop-api', since: '2020-01-02T10:00' }, 'no time zone'],
  [{ serverName: 'shop-api', since: '1h', until: '2h' }, 'must be before until'],
  [{ serverName: 'shop-api', groupId: 'nope' }, 'no error group with this id'],
])('%j is refused with the cause', async (args, words) => {
  const backend = await startTestBackend();
  await backend.register('shop-api');
  const { call } = await connectTestClient(backend.url, backend.adminToken);
  expect(await call('fetch_error_logs', args)).toEqual({ text: expect.stringContaining(words), isError: true });
});

test('times may be relative or ISO, in any case', async () => {
  const backend = await startTestBackend({ now: () => Date.parse('2027-03-10T12:00:00Z') });
  await backend.register('shop-api');
  const { text } = await connectTestClient(backend.url, backend.adminToken);
  for (const since of ['2h', '2H', '-2h', 'now-2h', '2 hours ago', '2027-03-10t10:00z', '2027-03-10 19:00:00+09:00']) {
    expect(await text('get_metrics', { serverName: 'shop-api', since })).toContain(
      '2027-03-10T10:00:00Z to 2027-03-10T12:00:00Z',
    );
  }
});

test('an internal error reaches the log and /metrics, never the model', async () => {
  const backend = await startTestBackend();
  await backend.register('shop-api');
  const { call } = await connectTestClient(backend.url, backend.adminToken);
  await call('get_metrics', { serverName: 'shop-api' });
  await call('get_metrics', { serverName: 'other' });
  await backend.context.store.db.schema.dropTable('disks').execute();

  const { text, isError } = await call('get_metrics', { serverName: 'shop-api' });
  expect(isError).toBe(true);
  expect(text).not.toContain('disks');
  expect(backend.logged.join()).toMatch(/get_metrics failed.*disks/);
  const { body } = await backend.api('GET', '/metrics');
  for (const outcome of ['ok', 'refused', 'failed']) {
    expect(body).toContain(`server_doctor_tool_calls_total{tool="get_metrics",outcome="${outcome}"} 1`);
  }
  expect(body).toContain('server_doctor_tool_duration_seconds_count{tool="get_metrics"} 3');
});
