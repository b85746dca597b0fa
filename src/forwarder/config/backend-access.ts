import { readFileSync } from 'node:fs';
import { describeFileError } from '../../common/errors.js';
import { parseSwitch } from '../../common/units.js';
import { isPublicPlainHttp } from '../../common/urls.js';
import type { BackendConfig } from './config.js';
import type { ConfigProblem, ConfigSource } from './config-source.js';
import { intendedKey } from './fields.js';
import { resolvePath } from './paths.js';
import { readToken } from './token.js';

/**
 * The rules that span several `backend` keys, and the files that they name. It reads unchecked values, so that its
 * problems are reported together with all the others.
 */
export function readBackendAccess(
  source: ConfigSource,
  problems: ConfigProblem[],
): Pick<BackendConfig, 'token' | 'tokenFile' | 'ca'> {
  const { backend } = source.values;
  if (typeof backend !== 'object' || Array.isArray(backend)) return { token: '' };
  const given = new Map(Object.entries(backend ?? {}).filter(([, value]) => typeof value === 'string'));
  const report = (key: string, message: string): void => void problems.push({ path: ['backend', key], message });
  const pathOf = (key: string): string | undefined => given.get(key) && resolvePath(source.folder, given.get(key));
  const readFile = (key: string, read: (path: string) => string): string | undefined => {
    const path = pathOf(key);
    try {
      return path && read(path);
    } catch (error) {
      report(key, describeFileError(error));
      return undefined;
    }
  };

  if (given.has('token') && given.has('tokenFile')) report('tokenFile', 'give token or tokenFile, not both');
  if (![...given.keys()].some((key) => intendedKey(key, ['token', 'tokenFile']))) {
    report('token', 'is required and is empty or missing; `server-doctor-forwarder register NAME` prints one');
  }
  for (const key of ['url', 'metricsUrl', 'healthUrl']) {
    const url = URL.parse(given.get(key) ?? '');
    if (!url || !isPublicPlainHttp(url) || parseSwitch(given.get('allowPlainHttp') ?? '')) continue;
    report(
      key,
      'would send the token in clear text to a public host; use https://, or accept that with backend.allowPlainHttp: true (ALLOW_PLAIN_HTTP=true with no file)',
    );
  }
  return {
    token: given.get('token') ?? readFile('tokenFile', readToken) ?? '',
    tokenFile: pathOf('tokenFile'),
    ca: readFile('caFile', readCertificates),
  };
}

function readCertificates(path: string): string {
  const pem = readFileSync(path, 'utf8');
  if (!pem.includes('-----BEGIN CERTIFICATE-----')) throw new Error('holds no certificate; it must be in PEM form');
  return pem;
}
