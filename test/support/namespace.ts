import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

export const isRoot = process.getuid?.() === 0;

/** The output of a program, which must succeed. */
export async function output(command: string, args: string[], options: object = {}) {
  const { stdout } = await promisify(execFile)(command, args, {
    maxBuffer: 2 ** 28,
    ...options,
    encoding: 'utf8',
  }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout.trim();
}

/**
 * Mounts, a network and processes of the test's own, with an empty /run, so that a daemon there cannot meet the
 * machine's. Everything in it ends with the test. Needs root.
 */
export async function openNamespace() {
  // The shell is process 1 there, and so collects orphans.
  const setUp = 'mount -t tmpfs tmpfs /run && ip link set lo up && echo ready && cat';
  const flags = ['--mount', '--net', '--pid', '--fork', '--mount-proc', '--kill-child'];
  const holder = spawn('unshare', [...flags, 'bash', '-c', `${setUp}; :`], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(holder, 'exit');
  /** A name for the cgroups that the test makes. */
  const cgroup = `doctor-test-${randomBytes(4).toString('hex')}`;
  onTestFinished(async () => {
    holder.stdin.end();
    await exited;
    await output('find', ['/sys/fs/cgroup', '-depth', '-type', 'd', '-path', `*/${cgroup}*`, '-delete']).catch(
      () => {},
    );
  });
  await Promise.race([once(holder.stdout, 'data'), exited.then(() => Promise.reject(new Error('unshare failed')))]);
  const childOf = (pid?: number) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
  const enter = ['--target', String(childOf(holder.pid)), '--mount', '--net', '--pid'];
  return {
    cgroup,
    run: (...command: string[]) => output('nsenter', [...enter, ...command]),
    /** Starts a daemon there. */
    start(...command: string[]) {
      const child = spawn('nsenter', [...enter, ...command], { stdio: ['ignore', 'ignore', 'pipe'] });
      const ended = once(child, 'exit');
      let log = '';
      child.stderr.on('data', (text) => (log += text));
      return {
        log: () => log,
        async stop(signal: NodeJS.Signals = 'SIGTERM') {
          process.kill(childOf(child.pid), signal);
          await ended;
        },
      };
    },
  };
}
