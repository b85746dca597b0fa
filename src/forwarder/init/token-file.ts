import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { errorMessage, UserError } from '../../common/errors.js';
import { readToken } from '../config/token.js';

export interface TokenFile {
  path: string;
  /** What an earlier `init` left there. */
  saved?: string;
  save(token: string): void;
}

/** Outside the project, where it cannot be committed. One for each backend, so that none gets another's token. */
export function openTokenFile(server: string, backendUrl: string): TokenFile {
  const backend = new URL(backendUrl).host.replace(/[^\w.-]/g, '_');
  const path = join(
    process.env.XDG_CONFIG_HOME || join(homedir(), '.config'),
    'server-doctor',
    backend,
    `${server}.token`,
  );
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    return {
      path,
      saved: existsSync(path) ? readToken(path) : undefined,
      save: (token) => writeFileSync(path, `${token}\n`, { mode: 0o600, flag: 'wx' }),
    };
  } catch (error) {
    throw new UserError(`Cannot keep the token in ${path}: ${errorMessage(error)}. Fix that, or set MCP_TOKEN.`);
  }
}
