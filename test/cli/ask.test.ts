import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startBackendProcess } from '../support/backend.js';
import { claudeStandIn, isRunning } from '../support/claude.js';
import { runCli, startCli } from '../support/cli.js';

test('ask prints the answer on stdout, and tool activity and failures on stderr', async () => {
  const { claudePath, runs } = claudeStandIn();
  const { env, register } = await startBackendProcess(['--chat', '--claude-path', claudePath]);
  await register('shop-api');

  const answered = await runCli(['ask', '--session', 'night', 'What', 'is wrong with shop-api?'], { env });
  expect(answered).toMatchObject({ code: 0, stderr: '> diagnose_server shop-api\n' });
  expect(answered.stdout).toMatch(/^Let me look\.\n.*shop-api.*\n$/s);

  const followUp = await runCli(['ask', '--session', 'night', 'echo \x1b[2Jcleared'], { env });
  expect(followUp.stdout).toBe('\ufffd[2Jcleared\n');
  expect(runs()[1].prompt).toContain('What is wrong with shop-api?');

  expect(await runCli(['ask', 'logged-out'], { env })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('not signed in'),
  });
});

test('a backend that stops in mid-answer ends the CLI, and ask says so', async () => {
  const { claudePath, runs } = claudeStandIn();
  const backend = await startBackendProcess(['--chat', '--claude-path', claudePath]);
  const asking = startCli(['ask', 'stubborn'], { env: backend.env });
  await asking.waitFor(/Thinking/);

  expect((await backend.stop()).output).not.toContain('ERROR');
  expect(await asking.exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('broke before the answer ended'),
  });
  expect(isRunning(runs()[0].pid)).toBe(false);
  expect(existsSync(runs()[0].configFile)).toBe(false);
});
