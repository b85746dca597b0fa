import { createHash } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseJson } from '../../common/parse-json.js';
import type { BackendContext } from '../context.js';
import type { Grant } from '../store/grant-tables.js';
import {
  ACCESS_TOKEN_MS,
  findAccessToken,
  findGrantByCode,
  findGrantByRefreshToken,
  issueTokens,
  type TokenPair,
} from '../store/grants.js';
import { revokeToken } from '../store/tokens.js';
import { registerClient } from './clients.js';
import { consentRoutes } from './consent.js';
import { discoveryRoutes, requireEndpoints, requireResource, SCOPE } from './discovery.js';
import { OAuthError, parseOrRefuse } from './oauth-error.js';

const MAX_BODY_KILOBYTES = 16;

const codeSchema = z.object({
  client_id: z.string(),
  code: z.string(),
  code_verifier: z.string(),
  // OAuth 2.1 no longer requires it.
  redirect_uri: z.string().optional(),
});
const refreshSchema = z.object({ client_id: z.string(), refresh_token: z.string().min(1) });
const revocationSchema = z.object({ token: z.string() });

type Form = Record<string, string | undefined>;

/** The authorization server for /mcp: the code flow with PKCE, for public clients. */
export function oauthRoutes(context: BackendContext): Hono {
  const { store } = context;
  return new Hono()
    .route('/', discoveryRoutes(context))
    .route('/', consentRoutes(context))
    .post('/oauth/register', async (c) => {
      requireEndpoints(context, c);
      const client = registerClient(parseJson(await readBody(c)));
      const flow = { grant_types: ['authorization_code', 'refresh_token'], response_types: ['code'] };
      return c.json({ ...client, ...flow, token_endpoint_auth_method: 'none' }, 201);
    })
    .post('/oauth/token', async (c) => {
      c.header('Cache-Control', 'no-store');
      const form = await readForm(c);
      const { accessToken, refreshToken } = await exchange(context, form, requireResource(context, c, form.resource));
      return c.json({
        access_token: accessToken,
        token_type: 'Bearer',
        expires_in: ACCESS_TOKEN_MS / 1000,
        refresh_token: refreshToken,
        scope: SCOPE,
      });
    })
    .post('/oauth/revoke', async (c) => {
      const { token } = parseOrRefuse(revocationSchema, await readForm(c), 'invalid_request');
      const grant =
        (await findGrantByRefreshToken(store, token, context.now())) ??
        (await findAccessToken(store, token, requireEndpoints(context, c).resource, context.now()));
      if (grant) await revokeToken(store, grant.id);
      // RFC 7009 gives an unknown token the same answer.
      return c.json({});
    });
}

async function readBody(c: Context): Promise<string> {
  const bytes = await c.req.arrayBuffer();
  if (bytes.byteLength <= MAX_BODY_KILOBYTES * 1024) return new TextDecoder().decode(bytes);
  throw new OAuthError('invalid_request', `The body is over ${MAX_BODY_KILOBYTES} KB.`);
}

async function readForm(c: Context): Promise<Form> {
  return Object.fromEntries(new URLSearchParams(await readBody(c)));
}

/**
 * Every check comes before a code or token is spent, so a caller without the right client id or verifier cannot use up
 * or revoke a grant.
 */
async function exchange({ store, now }: BackendContext, form: Form, resource: string): Promise<TokenPair> {
  const refuse = (why: string): never => {
    throw new OAuthError('invalid_grant', `${why} Connect again.`);
  };
  const requireOwn = (grant: Grant | undefined, clientId: string): Grant => {
    if (!grant) return refuse('The grant is unknown, expired or revoked.');
    if (grant.clientId !== clientId) return refuse('The grant belongs to another client.');
    return grant.resource === resource ? grant : refuse("The backend's URL has changed since the grant.");
  };
  const spend = async ({ id }: Grant, refreshToken?: string): Promise<TokenPair> =>
    (await issueTokens(store, id, refreshToken, now())) ?? refuse('This was used before, so the grant is revoked.');

  if (form.grant_type === 'authorization_code') {
    const { client_id, code, code_verifier, redirect_uri } = parseOrRefuse(codeSchema, form, 'invalid_request');
    const grant = requireOwn(await findGrantByCode(store, code, now()), client_id);
    if (redirect_uri !== undefined && redirect_uri !== grant.redirectUri)
      refuse('The code is for another redirect_uri.');
    if (createHash('sha256').update(code_verifier).digest('base64url') !== grant.codeChallenge) {
      refuse('The code_verifier is wrong.');
    }
    return spend(grant);
  }
  if (form.grant_type === 'refresh_token') {
    const { client_id, refresh_token } = parseOrRefuse(refreshSchema, form, 'invalid_request');
    return spend(requireOwn(await findGrantByRefreshToken(store, refresh_token, now()), client_id), refresh_token);
  }
  throw new OAuthError('unsupported_grant_type', 'Send a form with grant_type authorization_code or refresh_token.');
}
