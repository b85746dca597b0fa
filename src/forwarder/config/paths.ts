import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { defaultStateFolder } from '../../common/user-folders.js';

export function resolvePath(folder: string, path: string): string {
  return resolve(folder, path.replace(/^~(?=\/|$)/, homedir));
}

/** By default each server has its own, so that two forwarders of one user do not meet. */
export function resolveStateDir(
  folder: string,
  { server, stateDir }: { server: string; stateDir?: string },
  env: NodeJS.ProcessEnv,
): string {
  return stateDir
    ? resolvePath(folder, stateDir)
    : resolve(defaultStateFolder(join('server-doctor-forwarder', server), env));
}
