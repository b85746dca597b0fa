import { UserError } from './errors.js';
import { isLoopbackHost } from './urls.js';

const HTTP_VARIABLES = ['http_proxy', 'HTTP_PROXY'];
const HTTPS_VARIABLES = ['https_proxy', 'HTTPS_PROXY', ...HTTP_VARIABLES];

/**
 * The proxy that the environment names for the scheme of a URL, whatever NO_PROXY says. As in curl, its own scheme
 * defaults to http. Throws a UserError if that variable is no proxy that we can use.
 */
export function readProxy({ protocol, hostname }: URL): string | undefined {
  // Never proxy a loopback address: the proxy would connect to its own machine.
  if (isLoopbackHost(hostname)) return undefined;
  const name = (protocol === 'https:' ? HTTPS_VARIABLES : HTTP_VARIABLES).find((each) => process.env[each]?.trim());
  if (!name) return undefined;
  const value = String(process.env[name]).trim();
  // undici's socks5 leaves name lookups to the proxy, which curl calls socks5h.
  const proxy = URL.parse(value.includes('://') ? value.replace(/^socks5h:/i, 'socks5:') : `http://${value}`);
  if (proxy?.hostname && /^(?:https?|socks5?):$/.test(proxy.protocol) && isDecodable(proxy.username + proxy.password)) {
    return Object.assign(proxy, { pathname: '', search: '', hash: '' }).href;
  }
  // The value is not quoted, since it may hold a password.
  throw new UserError(
    `The variable ${name} names no proxy that can be used. Write [http://|https://|socks5://|socks5h://][USER:PASSWORD@]HOST:PORT, with special characters percent-encoded, or unset it.`,
    2,
  );
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}
