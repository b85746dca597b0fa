import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { scratchFolder } from './scratch.js';

export const EXECUTABLE = fileURLToPath(new URL('../../bin/server-doctor-forwarder.js', import.meta.url));

interface CliOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string;
  /** A command that runs it, such as nsenter. */
  under?: string[];
}

/** Starts the real executable with a home folder of its own and none of the caller's settings, until the test ends. */
export function startCli(args: string[], { cwd, env, input, under = [] }: CliOptions = {}) {
  const home = scratchFolder();
  const [command, ...words] = [...under, process.execPath, EXECUTABLE, ...args];
  // So that `init` never finds this machine's own engine.
  const defaults = { HOME: home, DOCKER_HOST: `unix://${home}/docker.sock` };
  const child = spawn(command as string, words, { cwd: cwd ?? home, env: { ...defaults, ...env } });
  if (input !== undefined) child.stdin.end(input);
  const seen = { stdout: '', stderr: '', output: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text;
      seen.output += text;
    });
  }
  const exited = new Promise<typeof seen & { code: number | null }>((resolve) =>
    child.once('close', (code) => resolve({ ...seen, code })),
  );
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop('SIGKILL')));
  return {
    child,
    exited,
    stop,
    output: () => seen.output,
    async waitFor(pattern: RegExp) {
      await expect.poll(() => seen.output).toMatch(pattern);
      return pattern.exec(seen.output) as RegExpExecArray;
    },
  };
}

export function runCli(args: string[], options: CliOptions = {}) {
  return startCli(args, { input: '', ...options }).exited;
}
