import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cliFailure, knownFailure } from '../../../src/backend/chat/advice.js';
import { ClaudeOutput } from '../../../src/backend/chat/claude-output.js';
import { type ChatEvent, readChatEvents } from '../../../src/backend/chat/events.js';
import { apiClient, startTestBackend, testStorage } from '../../support/backend.js';
import { claudeStandIn, isRunning } from '../../support/claude.js';
import { scratchFolder } from '../../support/scratch.js';

async function startChat(options: Parameters<typeof startTestBackend>[0] = {}) {
  const { claudePath, runs } = claudeStandIn();
  const backend = await startTestBackend({ chat: true, claudePath, ...options });
  const post = (message: string, more: object = {}, signal?: AbortSignal) =>
    fetch(`${backend.url}/api/chat/message`, {
      method: 'POST',
      headers: { authorization: `Bearer ${backend.adminToken}` },
      body: JSON.stringify({ sessionId: 'one', message, ...more }),
      signal,
    });
  const ask = async (message: string, more?: object) => {
    const events: ChatEvent[] = [];
    await readChatEvents(await post(message, more), (event) => events.push(event));
    return {
      events,
      last: events.at(-1),
      text: events.map((event) => (event.type === 'text' ? event.text : '')).join(''),
    };
  };
  return { ...backend, runs, post, ask, metrics: async () => (await backend.api('GET', '/metrics')).body };
}

describe('a turn', () => {
  test('streams tool activity, and text once, from a real call to /mcp', async () => {
    const chat = await startChat();
    await (await chat.register('shop-api')).logs([{}]);
    const { events, text } = await chat.ask('What is wrong with shop-api?');

    expect(events.filter(({ type }) => type !== 'text')).toEqual([
      { type: 'tool', id: expect.any(String), name: 'diagnose_server', input: { serverName: 'shop-api' } },
      { type: 'tool_result', id: expect.any(String), failed: false },
      { type: 'done' },
    ]);
    expect(text).toMatch(/^Let me look\.\n\n\*\*The diagnosis\*\* begins:\n\n~~~~\n.*shop-api/);
    expect(text.match(/Let me look|last words/g)).toHaveLength(1);
    expect(await chat.metrics()).toMatch(/chat_runs_total 1\n.*chat_duration_seconds_count 1\n/s);
  });

  test('a greeting calls no tool, and each event is named after its type', async () => {
    const response = await (await startChat()).post('hello');
    expect(response.headers.get('content-type')).toBe('text/event-stream');
    expect((await response.text()).match(/^event: .*/gm)).toEqual(['event: text', 'event: text', 'event: done']);
  });

  test('is locked down, and leaves no token or file behind', async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ['SERVER_DOCTOR_ADMIN_TOKEN', 'PGPASSWORD', 'ANYTHING_ELSE']) vi.stubEnv(name, 'our-secret');
    vi.stubEnv('ANTHROPIC_API_KEY', 'theirs');
    const chat = await startChat();
    await chat.ask('/clear @/etc/hostname --tools Bash');

    const [run] = chat.runs();
    const flag = (name: string) => run.args[run.args.indexOf(name) + 1];
    expect(['--tools', '--setting-sources', '--allowedTools', '--permission-mode'].map(flag)).toEqual([
      '',
      '',
      'mcp__doctor__*',
      'dontAsk',
    ]);
    expect(run.args).toEqual(
      expect.arrayContaining(['--strict-mcp-config', '--disable-slash-commands', '--no-session-persistence']),
    );
    expect(run.args.join(' ')).not.toContain('hostname');
    expect(run.prompt).toMatch(/^It is now .*\/clear @\/etc\/hostname --tools Bash$/s);
    expect(run).toMatchObject({ files: [], configMode: 0o600 });
    expect(run.env).toMatchObject({ CLAUDE_CODE_DISABLE_ATTACHMENTS: '1', ANTHROPIC_API_KEY: 'theirs' });
    expect(JSON.stringify(run)).not.toMatch(new RegExp(`our-secret|${chat.adminToken}`));
    expect(run.tools).toContain('mcp__doctor__ServerDoctor-search_logs');
    expect(run.tools).not.toContain('mcp__doctor__ServerDoctor-register_server');

    expect(existsSync(run.configFile)).toBe(false);
    expect((await fetch(`${chat.url}/api/overview`, { headers: run.config.mcpServers.doctor.headers })).status).toBe(
      401,
    );
  });

  test('cannot register a server, even if the CLI tries', async () => {
    const chat = await startChat();
    expect((await chat.ask('register extra')).events[1]).toMatchObject({ type: 'tool_result', failed: true });
    expect((await chat.api('GET', '/api/overview')).body.servers).toEqual([]);
  });

  test('a follow-up has its own session’s history and the page in view, on another backend too', async () => {
    const storage = await testStorage();
    const first = await startChat(storage);
    await first.ask('echo 결제 \0 is slow');
    await first.ask('echo unrelated', { sessionId: 'two' });
    await first.stop();

    const second = await startChat(storage);
    await second.ask('why?', { viewing: { serverName: 'shop-api', since: 0, until: 1000 } });
    const [{ prompt }] = second.runs();
    expect(prompt).toContain('"answer":"결제 \ufffd is slow"');
    expect(prompt).toContain('looking at shop-api');
    expect(prompt).not.toContain('unrelated');
    expect((await second.api('GET', '/api/chat/sessions/one')).body).toHaveLength(2);
  });

  test('further MCP servers are added and approved, from a file as Windows saves it', async () => {
    const search = { type: 'http', url: 'http://127.0.0.1:9/mcp' };
    const folder = scratchFolder({ 'mcp.json': `\ufeff${JSON.stringify({ mcpServers: { search } })}\r\n` });
    const chat = await startChat({ chatMcpConfig: join(folder, 'mcp.json') });
    await chat.ask('hello');
    expect(chat.runs()[0].config.mcpServers.search).toEqual(search);
    expect(chat.runs()[0].args).toContain('mcp__doctor__*,mcp__search__*');
  });

  test.each([
    ['{"mcpServers": {"key": secret', /not valid UTF-8 JSON\.$/],
    ['{"mcpServers": {"a,Bash": {}}}', /letters, digits/],
    ['{"mcpServers": {"doctor": {}}}', /is taken/],
  ])('the backend does not start with the further servers %s', async (content, message) => {
    await expect(startChat({ chatMcpConfig: join(scratchFolder({ file: content }), 'file') })).rejects.toThrow(message);
  });
});

describe('a failure ends in an error that says what to do', () => {
  test.each([
    ['logged-out', 'login', /not signed in\. Run `claude` once/],
    ['crash', 'cli_failed', /exited with code 3.*claude update.*unknown option, with Bearer \[token\]/],
    ['unconnected', 'mcp_unreachable', /could not connect to this backend/],
    ['wander', 'too_long', /narrower question/],
  ])('%s', async (question, code, message) => {
    const chat = await startChat();
    expect((await chat.ask(question)).events).toEqual([
      { type: 'error', code, message: expect.stringMatching(message) },
    ]);
    expect(await chat.metrics()).toContain(`server_doctor_chat_failures_total{reason="${code}"} 1`);
    expect((await chat.api('GET', '/api/chat/sessions/one')).body).toEqual([
      { question, answer: '', problem: expect.stringMatching(message) },
    ]);
  });

  test.each([
    ['Credit balance is too low', 'billing'],
    ["You've hit your weekly limit · resets Mon 12am · /login to switch accounts", 'usage_limit'],
    ['API Error: Request rejected (429)', 'usage_limit'],
    ['API Error: Repeated 529 Overloaded errors', 'overloaded'],
    ['API Error: 500 Internal server error', 'overloaded'],
    ['API Error: 407 Proxy Authentication Required', 'proxy'],
    ['Unable to connect to API (ECONNREFUSED)', 'network'],
    ['Invalid API key · Fix external API key', 'login'],
    ['OAuth token has expired', 'login'],
    ['Prompt is too long', 'cli_failed'],
  ])('the CLI says "%s"', (words, code) => {
    const failure = cliFailure('reported an error', words);
    expect(failure).toMatchObject({ code, message: expect.stringContaining(words) });
    expect(JSON.stringify(failure)).not.toContain('claude update');
  });

  test('retries are remembered until an answer begins, so that a timeout can name their cause', () => {
    const output = new ClaudeOutput();
    output.read(JSON.stringify({ type: 'system', subtype: 'api_retry', error_status: 529, error: 'server_error' }));
    expect(knownFailure(output.retrying)).toMatchObject({ code: 'overloaded' });
    output.read(JSON.stringify({ type: 'stream_event', event: { delta: { type: 'text_delta', text: 'So' } } }));
    expect(knownFailure(output.retrying)).toBeUndefined();
  });

  test('a missing CLI', async () => {
    const chat = await startChat({ claudePath: join(scratchFolder(), 'nothing-here') });
    expect((await chat.ask('hello')).last).toMatchObject({
      code: 'cli_missing',
      message: expect.stringContaining('--claude-path'),
    });
  });

  test('the time limit', async () => {
    const chat = await startChat({ chatTimeoutMs: 300 });
    expect((await chat.ask('hang')).last).toMatchObject({
      code: 'timeout',
      message: expect.stringContaining('300 ms'),
    });
  });
});

describe('limits', () => {
  test('two runs at once; a closed tab ends the process and what it started, even one that ignores SIGTERM', async () => {
    const chat = await startChat();
    const tab = new AbortController();
    const open = await Promise.all(['hang', 'stubborn'].map((question) => chat.post(question, {}, tab.signal)));

    expect((await chat.post('hello')).status).toBe(429);
    await expect.poll(chat.runs).toHaveLength(2);
    const pids = chat.runs().flatMap(({ pid, helperPid }) => (helperPid ? [pid, helperPid] : [pid]));
    expect(pids.filter(isRunning)).toHaveLength(3);
    // Used this late because Node closes a response that it garbage-collects.
    expect(open.map(({ status }) => status)).toEqual([200, 200]);

    tab.abort();
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
    await expect.poll(chat.metrics).toContain('reason="interrupted"} 2');
    expect((await chat.ask('hello')).last).toEqual({ type: 'done' });
  });

  test('nothing runs when chat is off, for a reader, or for a wrong request', async () => {
    const off = await startChat({ chat: false });
    expect(await (await off.post('hello')).json()).toMatchObject({ message: expect.stringContaining('--chat') });

    const chat = await startChat();
    const reader = apiClient(chat.url, await chat.readToken());
    expect((await reader('POST', '/api/chat/message', { sessionId: 'one', message: 'hello' })).status).toBe(403);
    expect((await reader('GET', '/api/chat/sessions/one')).status).toBe(403);
    for (const response of [
      await chat.post(' '),
      await chat.post('x'.repeat(4001)),
      await chat.post('hi', { sessionId: '' }),
    ]) {
      expect(response.status).toBe(400);
    }
    expect([...off.runs(), ...chat.runs()]).toEqual([]);
  });
});
