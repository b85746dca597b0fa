import type { Context, MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import type { BackendContext } from '../context.js';
import { ApiError } from './api-error.js';

const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])$/;

/** Stands for the Host of a request that has none. */
export const MISSING_HOST = 'no-host.invalid';

const PASS_HOST = 'have the proxy pass on the Host header (nginx: proxy_set_header Host $http_host)';

/** Stops DNS rebinding: a stranger's name that resolves to this machine still arrives in Host. */
export function checkHost(context: BackendContext): MiddlewareHandler {
  return async (c, next) => {
    const { hostname } = new URL(c.req.url);
    if (hostname === MISSING_HOST)
      throw new ApiError(400, `The request has no Host header. Send one, or ${PASS_HOST}.`);
    const known =
      LOOPBACK.test(hostname) ||
      context.options.allowedHosts.includes(hostname) ||
      [context.publicUrl(), context.localUrl()].some((url) => new URL(url).hostname === hostname);
    if (!known) {
      throw new ApiError(
        403,
        `This backend does not answer to the name ${hostname}. Start it with --public-url, or with --allowed-host ${hostname}`,
      );
    }
    await next();
  };
}

/** Only after `checkHost`, since it trusts Host. Either scheme passes, because a proxy may have ended TLS. */
export function isOwnOrigin(context: BackendContext, c: Context, origin: string): boolean {
  return origin === new URL(context.publicUrl()).origin || URL.parse(origin)?.host === new URL(c.req.url).host;
}

/** Refuses pages of other sites, and answers CORS for those that the operator allows. */
export function checkOrigin(context: BackendContext): MiddlewareHandler {
  const { allowedOrigins } = context.options;
  const allowCrossOrigin = cors({
    origin: (origin) => origin,
    allowMethods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
    exposeHeaders: ['Retry-After', 'WWW-Authenticate', 'Mcp-Protocol-Version'],
    maxAge: 600,
  });
  return async (c, next) => {
    const origin = c.req.header('origin');
    if (!origin) return next();
    const own = isOwnOrigin(context, c, origin);
    if (allowedOrigins.includes(origin) || (own && c.req.method === 'OPTIONS')) return allowCrossOrigin(c, next);
    if (own) return next();
    throw new ApiError(
      403,
      `Pages from ${origin} may not call this backend. If that is its own address behind a proxy, start it with ` +
        `--public-url, or ${PASS_HOST}. For another site, start it with --allowed-origin.`,
    );
  };
}
