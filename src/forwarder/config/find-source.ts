import { existsSync } from 'node:fs';
import { UserError } from '../../common/errors.js';
import { type ConfigSource, refuseProblems } from './config-source.js';
import { environmentSource, LOG_URL_VARIABLE } from './environment-source.js';
import { fileSource } from './file-source.js';
import { resolveStateDir } from './paths.js';

const DEFAULT_FILE = 'forwarder.yml';

/** The named file, else ./forwarder.yml, else the environment. */
export function findSource(file: string | undefined, env: NodeJS.ProcessEnv): ConfigSource {
  if (file !== undefined || existsSync(DEFAULT_FILE)) return fileSource(file ?? DEFAULT_FILE, env);
  if (env[LOG_URL_VARIABLE]) return environmentSource(env);
  throw new UserError(
    `No config: there is no ./${DEFAULT_FILE}, and ${LOG_URL_VARIABLE} is not set.\n` +
      'Write one with `server-doctor-forwarder init`, or name one with --config FILE. --help lists the other commands.',
    2,
  );
}

/** Reads only the keys that place the state folder, so it needs no secret and loads no schema. */
export function loadStateDir(file: string | undefined, env: NodeJS.ProcessEnv = process.env): string {
  let source: ConfigSource;
  try {
    source = findSource(file, env);
  } catch (error) {
    // A daemon that refused a broken file on reload runs on, and its container's health check must say so.
    if (env.STATE_DIRECTORY) return resolveStateDir('.', { server: '' }, env);
    throw error;
  }
  const { server = '', stateDir = '' } = source.values;
  const needed = stateDir || env.STATE_DIRECTORY ? ['stateDir'] : ['stateDir', 'server'];
  const problems = source.problems.filter(({ path }) => needed.includes(String(path[0])));
  if (!server && needed.includes('server'))
    problems.push({ path: ['server'], message: 'is required; give it a value' });
  refuseProblems(source, problems);
  return resolveStateDir(source.folder, { server: String(server), stateDir: String(stateDir) }, env);
}
