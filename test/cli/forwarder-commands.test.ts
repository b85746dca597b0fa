import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

test.each([
  [['bakend', '--port', '1'], /unknown command 'bakend'\n\(Did you mean backend\?\)/],
  [['forwarder.yml'], /Did you mean --config forwarder.yml\?/],
  [['frobnicate'], /unknown command 'frobnicate'\nAdd --help/],
  [['--confg', 'forwarder.yml'], /Did you mean --config\?/],
])('%j is an error, and starts no daemon', async (args, message) => {
  expect(await runCli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test('--config may come before the command', async () => {
  const cwd = scratchFolder({ 'app.log': '' });
  await runCli(['--config', 'other.yml', 'init'], { cwd });
  expect(existsSync(join(cwd, 'other.yml'))).toBe(true);
});

test('help that nobody reads to its end is no error', async () => {
  const { child, exited } = startCli(['rule', 'add', '--help']);
  child.stdout.destroy();
  expect(await exited).toMatchObject({ code: 0, stderr: '' });
});
