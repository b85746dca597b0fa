import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitPassages } from '../../../src/backend/knowledge/passages.js';
import { startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { scratchFolder } from '../../support/scratch.js';

const FILES = {
  'database.md': `# Database
## Connection pool exhausted
HikariPool timeouts mean that a transaction is held open. Sign in with password=${'hunter'}2 and end it.
## Backups
They run nightly, over one connection.`,
  'ops/장애.MD': `# 장애 대응
## 디스크가 가득 찼을 때
오래된 로그파일을 삭제합니다.
## 메모리 누수
OutOfMemoryError가 발생하면 힙을 덤프합니다.`.normalize('NFD'),
};

async function library(files: Record<string, string | Buffer> = FILES) {
  const folder = scratchFolder(files);
  const backend = await startTestBackend({ runbooks: folder });
  const { text } = await connectTestClient(backend.url, backend.adminToken);
  return { folder, search: (query: string) => text('search_knowledge', { query }) };
}

test('the best passage comes first, in English and in Korean', async () => {
  const { search } = await library();
  const expected = {
    'what do we do when connections are exhausted?': 'database.md: Database > Connection pool exhausted',
    hikari: 'Connection pool exhausted',
    backup: 'Backups',
    '디스크 용량이 부족해요': '디스크',
    로그: '디스크',
    '힙 덤프': '메모리',
    'java.lang.OutOfMemoryError': '메모리',
  };
  for (const [query, heading] of Object.entries(expected)) {
    expect(/^\[.*\]$/m.exec(await search(query))?.[0].normalize(), query).toContain(heading);
  }
  expect(await search('hikari')).not.toContain('hunter2');
});

test('with no match it says so, whatever small words and endings are shared', async () => {
  const { search } = await library();
  for (const query of ['how is the kafka in it', '인증서를 갱신합니다', '???']) {
    expect(await search(query)).toContain('No match in 2 runbooks');
  }
});

test('edits, new files and deletions show at the next search', async () => {
  const { folder, search } = await library();
  expect(await search('certificate')).toContain('No match');
  writeFileSync(join(folder, 'tls.md'), '# Certificates\nRenew with certbot.');
  expect(await search('certificate')).toContain('certbot');
  writeFileSync(join(folder, 'tls.md'), '# Certificates\nRenew with acme-sh.');
  expect(await search('certificate')).toMatch(/^1 passage.*acme-sh/s);
  rmSync(join(folder, 'tls.md'));
  expect(await search('certificate')).toContain('No match');
});

test('a BOM and CRLF change nothing, and a file that cannot be read is named', async () => {
  const clean = await library({ 'a.md': FILES['database.md'] });
  const windows = await library({ 'a.md': `\ufeff${FILES['database.md'].replaceAll('\n', '\r\n')}` });
  expect(await windows.search('connection')).toBe(await clean.search('connection'));

  const { search } = await library({
    'wide.md': Buffer.from('\ufeff# Disk', 'utf16le'),
    'huge.md': 'disk '.repeat(300_000),
  });
  const answer = await search('disk');
  expect(answer).toContain('wide.md: not saved as UTF-8');
  expect(answer).toContain('huge.md: larger than 1 MB');
});

test('headings make passages, but not in code or front matter', () => {
  const markdown = '---\ntitle: x\n---\nDisk\n====\n```sh\n# a comment\n```\n### Logs\nrotate\n\n---\n## Temp\nclear';
  expect(splitPassages('a.md', markdown).map(({ heading, text }) => [heading, text])).toEqual([
    ['Disk', '```sh\n# a comment\n```'],
    ['Disk > Logs', 'rotate\n\n---'],
    ['Disk > Temp', 'clear'],
  ]);
});
