import { lookup } from 'node:dns/promises';
import { withDeadline } from '../../common/deadline.js';
import { describeNetworkError } from '../../common/network-error.js';
import { VERSION } from '../../common/package-info.js';
import { parseJson } from '../../common/parse-json.js';
import { dispatcherFor } from '../../common/proxy.js';
import { readBeginning } from '../../common/read-beginning.js';
import { isPublicAddress } from '../../common/urls.js';
import { OAuthError } from './oauth-error.js';

const TIMEOUT_MS = 5000;
const MAX_KILOBYTES = 16;

/** The Client ID Metadata Document at `id`, an https URL that a stranger has chosen. */
export async function fetchClientDocument(id: string): Promise<unknown> {
  const url = URL.parse(id);
  // Parsing rewrites dot segments and other spellings of one address.
  if (url?.href !== id || url.pathname === '/' || url.username || url.password || id.includes('#')) {
    throw new OAuthError('invalid_client', 'The client id must be a plain https URL with a path.');
  }
  try {
    const document = parseJson(await withDeadline(TIMEOUT_MS, undefined, (signal) => download(url, signal)));
    if (document === undefined) throw new Error(`it is not JSON of at most ${MAX_KILOBYTES} KB`);
    if (Object(document).client_id !== id) throw new Error('its client_id is not its own URL');
    return document;
  } catch (error) {
    const cause = describeNetworkError(error);
    throw new OAuthError('invalid_client', `The backend cannot use the client's document at ${url.host}: ${cause}.`);
  }
}

async function download(url: URL, signal: AbortSignal): Promise<string> {
  // Neither a lookup nor the wait for a connection heeds a signal.
  const deadline = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  const addresses = await Promise.race([lookup(url.hostname.replace(/^\[|\]$/g, ''), { all: true }), deadline]);
  if (!addresses.every(({ address }) => isPublicAddress(address))) throw new Error('its address is not a public one');
  // Connects to what was checked, since a second lookup could answer otherwise.
  const dispatcher = dispatcherFor(url, { autoSelectFamily: true, lookup: (_, __, found) => found(null, addresses) });
  try {
    const request = dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: 'GET',
      headers: { accept: 'application/json', 'user-agent': `server-doctor-forwarder/${VERSION}` },
      signal,
    });
    const { statusCode, body } = await Promise.race([request, deadline]);
    if (statusCode === 200) return await readBeginning(body, MAX_KILOBYTES * 1024);
    await body.dump({ limit: 1 });
    throw new Error(`it answered HTTP ${statusCode}${statusCode < 400 ? ', and no redirect is followed' : ''}`);
  } finally {
    void dispatcher.destroy();
  }
}
