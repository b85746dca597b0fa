import { type ConfigSource, refuseProblems } from './config-source.js';
import { findSource } from './find-source.js';
import { resolveStateDir } from './paths.js';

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
