import { setTimeout as sleep } from 'node:timers/promises';
import type { Context, MiddlewareHandler } from 'hono';
import { getCookie } from 'hono/cookie';
import type { BackendContext } from '../context.js';
import { findAccessToken } from '../store/grants.js';
import { findToken, type TokenInfo, type TokenRole } from '../store/tokens.js';
import { ApiError } from './api-error.js';
import { isOwnOrigin } from './origins.js';

/** Its value is an admin or read-only token, so it works on every replica and ends when the token is revoked. */
export const SESSION_COOKIE = 'server_doctor_token';

export interface BackendEnv {
  Variables: { caller: TokenInfo };
}

/** Whose token this is. An OAuth access token counts only for its `audience`. Repeated wrong ones are answered slowly. */
export async function authenticate(
  context: BackendContext,
  token: string,
  audience?: string,
): Promise<TokenInfo | undefined> {
  const { store, now } = context;
  const caller =
    (await findToken(store, token, now())) ??
    (audience === undefined ? undefined : await findAccessToken(store, token, audience, now()));
  if (!caller) await delayRefusal(context);
  return caller;
}

export function delayRefusal(context: BackendContext): Promise<void> {
  return sleep(context.refusalDelayMs(), undefined, { ref: false });
}

/**
 * Admits a bearer token or the dashboard's cookie, and sets `caller`. An admin may do all that a reader may.
 * Only a route that gives its `audienceOf` admits OAuth grants.
 */
export function requireRole(
  context: BackendContext,
  role: TokenRole,
  audienceOf?: (c: Context) => string | undefined,
): MiddlewareHandler<BackendEnv> {
  return async (c, next) => {
    const token = /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? sessionToken(context, c);
    if (!token) {
      throw new ApiError(
        401,
        'Send "Authorization: Bearer TOKEN". Make a token with: server-doctor-forwarder token create',
      );
    }
    const caller = await authenticate(context, token, audienceOf?.(c));
    if (!caller) {
      throw new ApiError(
        401,
        "This token is unknown or revoked, or is a server's ingest token, which can read nothing. " +
          'Make one with: server-doctor-forwarder token create',
      );
    }
    if (role === 'admin' && caller.role !== 'admin') {
      throw new ApiError(403, 'This needs an admin token, and this one is read-only.');
    }
    c.set('caller', caller);
    await next();
  };
}

/** SameSite lets other ports and sibling subdomains send the cookie, so it counts only from our own pages. */
function sessionToken(context: BackendContext, c: Context): string | undefined {
  const site = c.req.header('sec-fetch-site') ?? 'none';
  const origin = c.req.header('origin');
  const fromOwnPage = ['same-origin', 'none'].includes(site) && (!origin || isOwnOrigin(context, c, origin));
  return fromOwnPage ? getCookie(c, SESSION_COOKIE) : undefined;
}

const REFUSAL_INTERVAL_MS = 1000;
const FREE_REFUSALS = 10;
/** Under the 10 s for which an assistant waits, should its own token expire during someone's guessing. */
const MAX_WAIT_MS = 5000;

/**
 * Returns a function that counts a wrong token, and says how long its refusal must wait: after a burst, they leave one
 * a second. One count serves all callers, since behind a proxy they share an address and a valid token never waits.
 */
export function createRefusalPace(clock: () => number = () => performance.now()): () => number {
  let nextAt = -Infinity;
  return () => {
    const now = clock();
    const earliest = now - FREE_REFUSALS * REFUSAL_INTERVAL_MS;
    nextAt = Math.min(Math.max(nextAt, earliest) + REFUSAL_INTERVAL_MS, now + MAX_WAIT_MS);
    return Math.max(0, nextAt - now);
  };
}
