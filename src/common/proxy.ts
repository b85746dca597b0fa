import { Agent, type buildConnector, type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { readProxy } from './proxy-variable.js';

/**
 * Reaches `url` through the proxy that the environment names for its scheme, unless NO_PROXY exempts it.
 * Throws a UserError if that variable is no proxy that we can use.
 */
export function dispatcherFor(url: URL, connect: buildConnector.BuildOptions = {}): Dispatcher {
  const proxy = readProxy(url);
  if (!proxy) return new Agent({ connect });
  return new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, connect, proxyTunnel: false });
}
