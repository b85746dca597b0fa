import { existsSync } from 'node:fs';
import { UserError } from '../../common/errors.js';
import type { ConfigSource } from './config-source.js';
import { environmentSource, LOG_URL_VARIABLE } from './environment-source.js';
import { fileSource } from './file-source.js';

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
