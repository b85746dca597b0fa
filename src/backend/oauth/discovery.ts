import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { isSecureUrl } from '../../common/urls.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { OAuthError } from './oauth-error.js';

/** The only scope. A client gets it whatever it asks for. */
export const SCOPE = 'read';

interface Endpoints {
  issuer: string;
  /** The audience of every token. */
  resource: string;
}

/**
 * Undefined if tokens would travel unencrypted. Call it only after `checkHost`: without a public URL it trusts Host.
 */
export function findEndpoints({ options }: BackendContext, c: Context): Endpoints | undefined {
  const issuer = options.publicUrl ?? new URL(c.req.url).origin;
  return isSecureUrl(new URL(issuer)) ? { issuer, resource: `${issuer}/mcp` } : undefined;
}

export function requireEndpoints(context: BackendContext, c: Context): Endpoints {
  const endpoints = findEndpoints(context, c);
  if (endpoints) return endpoints;
  throw new ApiError(404, 'OAuth needs HTTPS. Put the backend behind a TLS proxy, and give it an https --public-url.');
}

/** Returns our audience, unless the client asks for another. Clients older than RFC 8707 name none. */
export function requireResource(context: BackendContext, c: Context, asked: string | undefined): string {
  const { resource } = requireEndpoints(context, c);
  if (asked === undefined || URL.parse(asked)?.href === resource) return resource;
  throw new OAuthError('invalid_target', `The client asks for another server. Give it exactly this URL: ${resource}`);
}

/** Tells a client that is refused where to sign in. */
export function announceOAuth(context: BackendContext): MiddlewareHandler {
  return async (c, next) => {
    await next();
    const endpoints = c.res.status === 401 && findEndpoints(context, c);
    if (!endpoints) return;
    const error = c.req.header('authorization') ? 'error="invalid_token", ' : '';
    const metadata = `${endpoints.issuer}/.well-known/oauth-protected-resource`;
    c.header('WWW-Authenticate', `Bearer ${error}resource_metadata="${metadata}", scope="${SCOPE}"`);
  };
}

/** RFC 9728 and RFC 8414. Both put a path prefix after the well-known name, which the wildcards admit. */
export function discoveryRoutes(context: BackendContext): Hono {
  return (
    new Hono()
      .get('/.well-known/oauth-protected-resource/*', (c) => {
        const { issuer, resource } = requireEndpoints(context, c);
        return c.json({
          resource,
          resource_name: 'Server Doctor',
          authorization_servers: [issuer],
          scopes_supported: [SCOPE],
          bearer_methods_supported: ['header'],
        });
      })
      .get('/.well-known/oauth-authorization-server/*', (c) =>
        c.json(serverMetadata(requireEndpoints(context, c).issuer)),
      )
      // Of the addresses that clients try, only this one lies under a path prefix, where the proxy is sure to pass it on.
      // They reject it without OpenID's three fields, though no ID token is ever issued.
      .get('/.well-known/openid-configuration', (c) => {
        const { issuer } = requireEndpoints(context, c);
        return c.json({
          ...serverMetadata(issuer),
          jwks_uri: `${issuer}/oauth/jwks`,
          subject_types_supported: ['public'],
          id_token_signing_alg_values_supported: ['RS256'],
        });
      })
      .get('/oauth/jwks', (c) => c.json({ keys: [] }))
  );
}

function serverMetadata(issuer: string): object {
  return {
    issuer,
    authorization_endpoint: `${issuer}/oauth/authorize`,
    token_endpoint: `${issuer}/oauth/token`,
    registration_endpoint: `${issuer}/oauth/register`,
    revocation_endpoint: `${issuer}/oauth/revoke`,
    scopes_supported: [SCOPE],
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: ['authorization_code', 'refresh_token'],
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: ['none'],
    revocation_endpoint_auth_methods_supported: ['none'],
    client_id_metadata_document_supported: true,
    authorization_response_iss_parameter_supported: true,
  };
}
