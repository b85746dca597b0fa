import { type Context, Hono } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import { z } from 'zod';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { authenticate, SESSION_COOKIE } from '../http/auth.js';
import { readJson } from '../http/read-json.js';
import { readStatus } from './status.js';
import type { Session } from './types.js';

const SIGNED_IN_SECONDS = 30 * 24 * 3600;

const signInSchema = z.object({ token: z.string().trim() });

export function sessionRoutes(context: BackendContext): Hono {
  const cookieOptions = (c: Context): CookieOptions => ({
    httpOnly: true,
    // A link from Discord still works: the page needs no cookie, and its own requests are same-site.
    sameSite: 'Strict',
    // Origin has the scheme that the browser sees, whatever a proxy did on the way.
    secure: (c.req.header('origin') ?? context.publicUrl()).startsWith('https:'),
    // With no path, the browser limits the cookie to /api under any prefix, so other apps on the host never get it.
    path: undefined,
  });
  const sessionOf = async (token: string | undefined): Promise<Session | null> => {
    const caller = token && (await authenticate(context, token));
    return caller
      ? {
          tokenId: caller.id,
          admin: caller.role === 'admin',
          chat: context.options.chat,
          mcpUrl: `${context.publicUrl()}/mcp`,
        }
      : null;
  };

  // A signed-out browser gets 200 with null, not 401.
  return new Hono()
    .get('/api/session', async (c) =>
      c.json(await sessionOf(getCookie(c, SESSION_COOKIE)), 200, { 'Cache-Control': 'no-store' }),
    )
    .get('/api/status', async (c) => {
      const token = getCookie(c, SESSION_COOKIE);
      const visitor = { hasToken: Boolean(token), isSignedIn: Boolean(await sessionOf(token)) };
      return c.json(await readStatus(context, visitor), 200, { 'Cache-Control': 'no-store' });
    })
    .post('/api/session', async (c) => {
      const { token } = await readJson(c, signInSchema);
      const session = await sessionOf(token);
      if (!session)
        throw new ApiError(401, "This token is unknown or revoked. A server's ingest token cannot sign in.");
      setCookie(c, SESSION_COOKIE, token, { ...cookieOptions(c), maxAge: SIGNED_IN_SECONDS });
      return c.json(session);
    })
    .delete('/api/session', (c) => {
      deleteCookie(c, SESSION_COOKIE, cookieOptions(c));
      return c.body(null, 204);
    });
}
