import { execFile, execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { freePort } from './http.js';

const DEBIAN_HOME = '/usr/lib/postgresql';

/** A PostgreSQL server of the test's own on loopback, until the test ends. */
export async function startPostgres() {
  const version = existsSync(DEBIAN_HOME) ? readdirSync(DEBIAN_HOME).sort().at(-1) : undefined;
  const folder = mkdtempSync(join(tmpdir(), 'doctor-pg-'));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'postgres']));
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(version ? join(DEBIAN_HOME, version, 'bin', program) : program, ['-D', folder, ...args], {
      cwd: folder,
      ...user,
    });

  const port = await freePort();
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
  const start = () => run('pg_ctl', '-l', join(folder, 'log'), '-o', settings, '--wait', 'start');
  /** As in a crash: no goodbye to clients, and recovery at the next start. */
  const crash = () => run('pg_ctl', '--mode=immediate', '--wait', 'stop');
  onTestFinished(async () => {
    await crash().catch(() => {});
    rmSync(folder, { recursive: true, force: true });
  });
  await run('initdb', '--auth=trust', '--username=postgres', '--encoding=UTF8', '--no-locale', '--no-sync');
  await start();
  return { url: `postgres://postgres@127.0.0.1:${port}/postgres`, start, crash };
}
