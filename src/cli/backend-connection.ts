import { defaultDataDir, readDataFile } from '../backend/data-folder.js';
import type { BackendAddress } from '../backend/mcp/client.js';
import { errorMessage, UserError } from '../common/errors.js';
import { parseSwitch } from '../common/units.js';
import { isLoopbackHost, isPublicPlainHttp, parseHttpUrl } from '../common/urls.js';
import { TOKEN_PATTERN } from '../protocol/limits.js';

export interface ClientOptions {
  dataDir?: string;
}

export function dataDirOf({ dataDir }: ClientOptions, env: NodeJS.ProcessEnv = process.env): string {
  return dataDir || env.SERVER_DOCTOR_DATA_DIR || defaultDataDir();
}

/** From the environment, else from the data folder of a backend on this machine. Throws a UserError that says what to set. */
export function findBackend(options: ClientOptions = {}, env: NodeJS.ProcessEnv = process.env): BackendAddress {
  const dataDir = dataDirOf(options, env);
  const address = env.SERVER_DOCTOR_URL?.trim() || readDataFile(dataDir, 'url');
  if (!address) {
    throw new UserError(
      `No backend is running on the data folder ${dataDir}. Start one with "server-doctor-forwarder backend", ` +
        'name its folder with --data-dir, or set SERVER_DOCTOR_URL and SERVER_DOCTOR_TOKEN.',
    );
  }
  const url = parseHttpUrl(address);
  if (!url || url.username) {
    throw new UserError('SERVER_DOCTOR_URL must be a URL such as https://doctor.example.com', 2);
  }
  if (env.SERVER_DOCTOR_URL && isPublicPlainHttp(url) && !parseSwitch(env.ALLOW_PLAIN_HTTP ?? '')) {
    throw new UserError(
      `The token would reach ${url.host} unencrypted. Use https in SERVER_DOCTOR_URL, or set ALLOW_PLAIN_HTTP=true.`,
      2,
    );
  }
  // This machine's admin token is never sent to another machine's backend.
  const isLocal = !env.SERVER_DOCTOR_URL || isLoopbackHost(url.hostname);
  const token =
    env.SERVER_DOCTOR_TOKEN?.trim() ||
    env.SERVER_DOCTOR_ADMIN_TOKEN?.trim() ||
    (isLocal ? readDataFile(dataDir, 'admin-token') : undefined);
  if (!token || !TOKEN_PATTERN.test(token)) {
    throw new UserError('Set SERVER_DOCTOR_TOKEN to a token from "server-doctor-forwarder token create".', 2);
  }
  return { url: `${url.origin}${url.pathname}`.replace(/(?:\/mcp)?\/*$/, ''), token };
}

/** Returns a successful response. Any failure is a UserError, in the backend's own words where it gave some. */
export async function requestBackend(
  options: ClientOptions,
  method: string,
  path: string,
  body?: unknown,
  timeoutMs: number = 30_000,
): Promise<Response> {
  const { url, token } = findBackend(options);
  const response = await fetch(url + path, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: body === undefined ? undefined : JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(timeoutMs),
  }).catch((error: Error) => {
    throw new UserError(
      `Cannot reach the backend at ${url} (${errorMessage(error.cause ?? error)}). Start it, or correct SERVER_DOCTOR_URL.`,
    );
  });
  if (response.ok) return response;
  const { message } = await readAnswer<{ message?: unknown }>(response);
  throw typeof message === 'string' ? new UserError(message, response.status === 400 ? 2 : 1) : notABackend(response);
}

export async function callBackend<Answer>(
  options: ClientOptions,
  method: string,
  path: string,
  body?: unknown,
): Promise<Answer> {
  return readAnswer(await requestBackend(options, method, path, body));
}

async function readAnswer<Answer>(response: Response): Promise<Answer> {
  const answer = await response.json().catch(() => undefined);
  if (!answer) throw notABackend(response);
  return answer as Answer;
}

function notABackend({ url, status }: Response): UserError {
  return new UserError(`${url} answered HTTP ${status}, and not as a backend does. Check SERVER_DOCTOR_URL.`);
}
