import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { BackendOptions } from '../backend/options.js';
import { MIN_TOKEN_LENGTH } from '../backend/store/tokens.js';
import { UserError } from '../common/errors.js';
import { parseDuration, parseSize, parseSwitch, SWITCH_RULE } from '../common/units.js';
import { parseHttpUrl } from '../common/urls.js';
import { SERVER_NAME_PATTERN, SERVER_NAME_RULE, TOKEN_PATTERN, TOKEN_RULE } from '../protocol/limits.js';

/** The flags as commander parsed them, not yet validated. */
export type BackendFlags = Record<string, string | string[] | boolean | undefined>;

type Parser<T> = (text: string) => T | undefined;

/** Below this the database's own tables would leave no room for logs. */
const MIN_SIZE_BYTES = 1024 * 1024;

const asIs: Parser<string> = (text) => text;

const atLeast =
  (minimum: number, parse: Parser<number>): Parser<number> =>
  (text) => {
    const value = parse(text);
    return value !== undefined && value >= minimum ? value : undefined;
  };

const listOf =
  <T>(parse: Parser<T>): Parser<T[]> =>
  (text) => {
    const items = text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(parse);
    return items.every((item) => item !== undefined) ? items : undefined;
  };

function webUrl(text: string): URL | undefined {
  const url = parseHttpUrl(text);
  return url && !(url.username || url.search || url.hash) ? url : undefined;
}

const baseUrl: Parser<string> = (text) => webUrl(text)?.href.replace(/\/+$/, '');

const existing =
  (kind: 'isDirectory' | 'isFile'): Parser<string> =>
  (path) =>
    existsSync(path) && statSync(path)[kind]() ? resolve(path) : undefined;

function serverAndToken(text: string): { name: string; token: string } | undefined {
  const [, name = '', token = ''] = /^([^:]*):(.*)$/.exec(text) ?? [];
  return SERVER_NAME_PATTERN.test(name) && TOKEN_PATTERN.test(token) ? { name, token } : undefined;
}

/** Takes each setting from its flag, else its variable. Reports every wrong one at once, and quotes none: some are secrets. */
export function readBackendFlags(
  flags: BackendFlags,
  env: NodeJS.ProcessEnv = process.env,
): Partial<BackendOptions> & { demo?: boolean } {
  const problems: string[] = [];
  function read<T>(name: string, parse: Parser<T>, rule: string = ''): T | undefined {
    const words = name.replace(/[A-Z]/g, '-$&');
    const variable = `SERVER_DOCTOR_${words.replaceAll('-', '_').toUpperCase()}`;
    const text = String(flags[name] ?? env[variable] ?? '').trim();
    // Compose passes an unset variable as an empty one.
    if (text === '') return undefined;
    const value = parse(text);
    if (value === undefined) problems.push(`${name in flags ? `--${words.toLowerCase()}` : variable} ${rule}.`);
    return value;
  }

  const options = {
    port: read(
      'port',
      (text) => (/^\d+$/.test(text) && Number(text) <= 65535 ? Number(text) : undefined),
      'must be a number from 0 to 65535',
    ),
    host: read('host', asIs),
    dataDir: read('dataDir', (path) => resolve(path)),
    databaseUrl: read(
      'databaseUrl',
      (text) => (/^postgres(?:ql)?:\/\//.test(text) ? text : undefined),
      'must look like postgres://user:password@host:5432/database',
    ),
    publicUrl: read('publicUrl', baseUrl, 'must be a URL such as https://doctor.example.com'),
    allowedHosts: read(
      'allowedHost',
      listOf((text) =>
        text.includes('*') ? undefined : webUrl(text.includes('://') ? text : `http://${text}`)?.hostname,
      ),
      'must be a host name such as doctor.internal, with no wildcard',
    ),
    allowedOrigins: read(
      'allowedOrigin',
      listOf((text) => (text.includes('*') ? undefined : webUrl(text)?.origin)),
      'must be an origin such as https://app.example.com, with no wildcard',
    ),
    adminToken: read(
      'adminToken',
      (text) => (text.length >= MIN_TOKEN_LENGTH && TOKEN_PATTERN.test(text) ? text : undefined),
      `must be too long to guess: at least ${MIN_TOKEN_LENGTH} and ${TOKEN_RULE}. Set it to the output of: openssl rand -hex 24`,
    ),
    servers: read(
      'servers',
      listOf(serverAndToken),
      `must be name:token pairs with commas between. A name is ${SERVER_NAME_RULE}. A token is ${TOKEN_RULE}`,
    ),
    retentionMs: read('retention', atLeast(1000, parseDuration), 'must be an age with its unit, such as 14d or 12h'),
    maxSizeBytes: read('maxSize', atLeast(MIN_SIZE_BYTES, parseSize), 'must be a size of at least 1MB, such as 5GB'),
    runbooks: read('runbooks', existing('isDirectory'), 'must be a folder that exists'),
    discordApiUrl: read('discordApiUrl', baseUrl, 'must be a URL such as https://discord.com/api'),
    chat: read('chat', parseSwitch, SWITCH_RULE),
    claudePath: read('claudePath', (path) => (/[\\/]/.test(path) ? resolve(path) : path)),
    chatModel: read('chatModel', asIs),
    chatMcpConfig: read('chatMcpConfig', existing('isFile'), 'must be a file that exists'),
    demo: read('demo', parseSwitch, SWITCH_RULE),
  };
  if (problems.length > 0) throw new UserError(problems.join('\n'), 2);
  return options;
}
