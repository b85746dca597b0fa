import fc from 'fast-check';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { untrusted } from '../../../src/backend/mcp/text/fence.js';
import { startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { scratchFolder } from '../../support/scratch.js';
import { word } from '../../support/words.js';

test('no text closes its fence, as a Markdown parser reads it', () => {
  const piece = fc.constantFrom('`', '```', '````````', '~~~', '\n', '\r', '\u2028', ' ', '# a', '</untrusted>');
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const tokens = marked.lexer(`${untrusted(pieces.join(''))}\nours`).filter(({ type }) => type !== 'space');
      expect(tokens.map(({ type }) => type)).toEqual(['code', 'paragraph']);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("however much a server sends, each answer keeps to its size, with the server's text inside fences", async () => {
  const stray = (n: number, length: number) =>
    `STRAY${word(n)} \`\`\`\n\`\`\`\`\n# STRAY ${'한글 STRAY '.repeat(length / 9)}`;
  const runbooks = scratchFolder({
    'a.md': Array.from({ length: 30 }, (_, n) => `# memory leak disk full ${stray(n, 9000)}\n`).join('\n'),
  });
  const backend = await startTestBackend({ runbooks });
  const server = await backend.register();
  const many = <Item>(length: number, make: (n: number) => Item) => Array.from({ length }, (_, n) => make(n));
  const now = Date.now();

  await server.logs(many(50, (n) => ({ ts: now - (n + 1) * 60_000, message: `Started App in 1 s ${stray(n, 300)}` })));
  await server.logs(
    many(900, (n) => ({
      ts: now - 1000 - n,
      level: 'ERROR' as const,
      source: stray(n, 200),
      message: `${stray(n % 300, 0).slice(0, 9)} OutOfMemoryError ${stray(n % 300, n < 30 ? 20_000 : 400)}`,
    })),
  );
  for (let n = 0; n < 90; n++)
    await server.health({ ts: now - n, name: stray(n % 30, 150), status: 'DOWN', message: stray(n, 1500) });
  await server.metrics({ disks: many(50, (n) => ({ mount: stray(n, 150), usedBytes: 100, totalBytes: 100 })) });
  await server.heartbeat({
    problems: many(40, (n) => ({ kind: n % 2 ? 'logs' : 'state', source: stray(n, 300), message: stray(n, 900) })),
    losses: many(10, (n) => ({ reason: stray(n, 50), count: 1, bytes: 1, lastAt: now })),
    containers: many(150, (n) => ({
      ...{ name: stray(n, 90), image: stray(n, 150), state: n % 2 ? 'restarting' : 'STRAY', health: 'STRAY' },
      ...{ restarts: 3, oomKilled: true, exitCode: 1, startedAt: now - 9000, finishedAt: now - 5000 },
    })),
  });

  const { text } = await connectTestClient(backend.url, backend.adminToken);
  const serverName = 'shop-api';
  const groupId = /Group (\w+)/.exec(await text('fetch_error_logs', { serverName }))?.[1];
  const calls: [string, Record<string, unknown>][] = [
    ['diagnose_server', { serverName }],
    ['fetch_error_logs', { serverName }],
    ['fetch_error_logs', { serverName, groupId }],
    ['get_health_status', { serverName }],
    ['get_metrics', { serverName }],
    ['search_logs', { serverName }],
    ['list_containers', { serverName }],
    ['search_knowledge', { query: 'memory' }],
    ['list_servers', {}],
  ];
  for (const [name, args] of calls) {
    const answer = await text(name, args);
    const ours = marked
      .lexer(answer)
      .flatMap(({ type, raw }) => (type === 'code' ? [] : [raw]))
      .join('');
    expect(answer.length, name).toBeLessThanOrEqual(name === 'diagnose_server' ? 6000 : 16_000);
    expect(answer, name).toContain('STRAY');
    expect(ours, name).not.toContain('STRAY');
    if (name !== 'list_servers' && !args.groupId) expect(ours, name).toMatch(/\bcut\b/);
  }
});
