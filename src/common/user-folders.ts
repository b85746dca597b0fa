import { homedir } from 'node:os';
import { join } from 'node:path';

/** systemd's state directory when there is one, else `name` in the user's own state folder. */
export function defaultStateFolder(name: string, env: NodeJS.ProcessEnv = process.env): string {
  return env.STATE_DIRECTORY?.split(':')[0] || join(env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), name);
}
