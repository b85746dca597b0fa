import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

const LOG = `2026-03-09 17:15:30.123  INFO 1 --- [main] App : acct-12 signed in \x1b]0;title\x07\x08
2026-03-09 17:15:31.000 ERROR 1 --- [main] App : login failed, password=hunter2
java.lang.IllegalStateException: closed
\tat com.example.App.main(App.java:5)
`;

const preview = (files: Record<string, string | Buffer>, ...args: string[]) =>
  runCli(['preview', ...args], { cwd: scratchFolder(files) });
const parsed = (stdout: string) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('shows what was detected, the events and what was masked', async () => {
  const { code, stdout } = await preview({ 'app.log': LOG }, 'app.log', '--timezone', 'Asia/Seoul');
  expect(code).toBe(0);
  expect(stdout).toContain('app.log: text, times without a zone (read as Asia/Seoul), levels found');
  expect(stdout).toMatch(/^2026-03-09T08:15:31.000Z ERROR \| .*password=\[MASKED\]\n +java.lang/m);
  expect(stdout).toContain('2 events (1 INFO, 1 ERROR), 1 secret masked');
  expect(stdout).not.toMatch(/[\x07\x08\x1b]/);
});

test('--json prints wire events, with a group from WARN up, also from a gzipped log', async () => {
  const { stdout } = await preview({ 'app.log.gz': gzipSync(LOG) }, 'app.log.gz', '--json', '--timezone', '+09:00');
  const [info, error] = parsed(stdout);
  expect(Object.keys(info).sort()).toEqual(['eventId', 'level', 'message', 'source', 'ts']);
  expect(error).toMatchObject({ ts: Date.parse('2026-03-09T08:15:31Z'), level: 'ERROR', group: expect.any(String) });
});

test("--config applies the matching source's settings and the masking, and needs no token", async () => {
  const config = `backend: {url: "http://localhost:1", token: "\${UNSET}"}
logs: [{path: other.log, minLevel: ERROR}, {path: "a*.log", timezone: Asia/Seoul}]
masking: {patterns: ['acct-\\d+']}`;
  const { stdout } = await preview({ 'app.log': LOG, 'f.yml': config }, 'app.log', '--json', '--config', 'f.yml');
  expect(parsed(stdout)[0]).toMatchObject({
    ts: Date.parse('2026-03-09T08:15:30.123Z'),
    message: expect.stringContaining('[MASKED] signed'),
  });
});

test.each([
  [['missing.log'], 1, 'no such file'],
  [['.'], 1, 'a folder'],
  [['wide.log/app.log'], 1, 'wide.log/app.log'],
  [['wide.log'], 1, 'UTF-16'],
  [['wide.log', '--timezone', 'Seoul'], 2, 'Asia/Seoul'],
])('%j names the cause', async (args, exitCode, cause) => {
  const { code, stdout, stderr } = await preview({ 'wide.log': Buffer.from(`\ufeff${LOG}`, 'utf16le') }, ...args);
  expect({ code, stdout }).toEqual({ code: exitCode, stdout: '' });
  expect(stderr).toContain(cause);
  expect(stderr.trim().split('\n')).toHaveLength(1);
});
