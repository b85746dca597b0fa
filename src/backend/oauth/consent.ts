import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { isLoopbackHost } from '../../common/urls.js';
import type { BackendContext } from '../context.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { readJson } from '../http/read-json.js';
import { createGrant } from '../store/grants.js';
import { allowsRedirect, findClient, MAX_CLIENT_ID_LENGTH } from './clients.js';
import { requireEndpoints, requireResource } from './discovery.js';
import { OAuthError, parseOrRefuse } from './oauth-error.js';
import type { ConsentAnswer, ConsentRequest } from './types.js';

const requestSchema = z.object({
  response_type: z.literal('code'),
  client_id: z
    .string()
    .max(MAX_CLIENT_ID_LENGTH)
    .regex(/^[!-~]+$/, 'must be printable ASCII'),
  redirect_uri: z.string(),
  code_challenge: z.string().regex(/^[\w-]{43}$/, 'must be a PKCE challenge'),
  code_challenge_method: z.literal('S256'),
  state: z.string().optional(),
  resource: z.string().optional(),
});

type AuthorizationRequest = z.infer<typeof requestSchema> & { consent: ConsentRequest };

const decisionSchema = z.object({ allow: z.boolean() });

/**
 * The authorization endpoint. It hands the request to a page of the dashboard, whose sign-in, framing and origin rules
 * then apply. Until someone has signed in, nothing is fetched or stored, and no request is sent back to its client.
 */
export function consentRoutes(context: BackendContext): Hono<BackendEnv> {
  const reader = requireRole(context, 'read');
  return new Hono<BackendEnv>()
    .get('/oauth/authorize', (c) => {
      const request = encodeURIComponent(new URL(c.req.url).searchParams.toString());
      return c.redirect(`${requireEndpoints(context, c).issuer}/#/connect?request=${request}`);
    })
    .get('/api/oauth/consent', reader, async (c) => c.json((await readRequest(context, c)).consent))
    .post('/api/oauth/consent', reader, async (c) => {
      const { allow } = await readJson(c, decisionSchema);
      const { issuer, resource } = requireEndpoints(context, c);
      const { consent, ...request } = await readRequest(context, c);
      const approval = {
        approvedBy: c.get('caller').id,
        name: `OAuth: ${consent.clientName} (${consent.returnHost})`,
        clientId: request.client_id,
        redirectUri: request.redirect_uri,
        codeChallenge: request.code_challenge,
        resource,
      };
      const url = new URL(request.redirect_uri);
      if (allow) url.searchParams.set('code', await createGrant(context.store, approval, context.now()));
      else url.searchParams.set('error', 'access_denied');
      if (request.state !== undefined) url.searchParams.set('state', request.state);
      url.searchParams.set('iss', issuer);
      return c.json<ConsentAnswer>({ redirectTo: url.href });
    });
}

async function readRequest(context: BackendContext, c: Context): Promise<AuthorizationRequest> {
  const request = parseOrRefuse(requestSchema, c.req.query(), 'invalid_request');
  requireResource(context, c, request.resource);
  const client = await findClient(request.client_id);
  if (!allowsRedirect(client, request.redirect_uri)) {
    throw new OAuthError('invalid_request', 'The client asks to return to an address that it has not registered.');
  }
  const { hostname } = new URL(request.redirect_uri);
  const { client_name: clientName, publisher } = client;
  return { ...request, consent: { clientName, publisher, returnHost: hostname, isLocal: isLoopbackHost(hostname) } };
}
