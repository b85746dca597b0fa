import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { callTool } from '../../src/backend/mcp/client.js';
import { TOOLS } from '../../src/backend/mcp/tools/index.js';
import { startTestBackend } from '../support/backend.js';
import { EXECUTABLE, runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

test.each(['auto', 'legacy'] as const)(
  'the bridge serves a stdio client in %s mode, and outlives the backend',
  async (mode) => {
    const backend = await startTestBackend();
    await (await backend.register()).logs([{ level: 'ERROR', message: '결제 실패' }]);
    const env = {
      HOME: scratchFolder(),
      SERVER_DOCTOR_URL: backend.url,
      SERVER_DOCTOR_TOKEN: await backend.readToken(),
    };
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: [EXECUTABLE, 'mcp'], env }));
    onTestFinished(() => client.close());

    expect(client.getNegotiatedProtocolVersion()).toMatch(mode === 'auto' ? /^2026/ : /^2025/);
    expect((await client.listTools()).tools).toHaveLength(TOOLS.length);
    expect((await client.listPrompts()).prompts).toMatchObject([{ name: 'triage' }]);
    expect((await client.getPrompt({ name: 'triage', arguments: {} })).messages).toHaveLength(1);
    expect((await callTool(client, 'fetch_error_logs', { serverName: 'shop-api' })).text).toContain('결제 실패');
    expect(await callTool(client, 'register_server', { serverName: 'new' })).toMatchObject({ isError: true });

    await backend.stop();
    expect(await callTool(client, 'list_servers')).toEqual({
      isError: true,
      text: expect.stringContaining('did not answer'),
    });
  },
);

test('a wrong token is named on stderr, and stdout stays clean', async () => {
  const backend = await startTestBackend();
  const { code, stdout, stderr } = await runCli(['mcp'], {
    env: { SERVER_DOCTOR_URL: backend.url, SERVER_DOCTOR_TOKEN: 'wrong' },
  });
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr).toContain('token create');
});
