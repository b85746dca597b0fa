import { z } from 'zod';
import { clip } from '../../common/format.js';
import { parseJson } from '../../common/parse-json.js';
import { isLoopbackHost, isSecureUrl } from '../../common/urls.js';
import { fetchClientDocument } from './client-document.js';
import { OAuthError, parseOrRefuse } from './oauth-error.js';

export const MAX_CLIENT_ID_LENGTH = 2000;
const MAX_NAME_LENGTH = 60;
const REGISTERED = 'sd_client_';

/** The field names are those of RFC 7591. */
interface ClientMetadata {
  client_name: string;
  redirect_uris: string[];
}

/** All clients are public and use PKCE, so `token_endpoint_auth_method` is ignored. */
const metadataSchema = z.object({
  client_name: z
    .string()
    .nullish()
    // Control and direction characters could rearrange the sentence around the name.
    .transform((name) => clip(name?.replace(/[\p{C}\s]+/gu, ' ').trim() || 'An unnamed client', MAX_NAME_LENGTH)),
  // Desktop clients list a scheme of their own beside a loopback address, so what cannot be used is dropped, not refused.
  redirect_uris: z.array(z.string()).transform((uris) => uris.filter(isUsableRedirect)),
});

function isUsableRedirect(uri: string): boolean {
  const url = /^[!-~]+$/.test(uri) && !uri.includes('#') && URL.parse(uri);
  return Boolean(url && isSecureUrl(url) && !url.username && !url.password);
}

/**
 * Dynamic registration. The id is the metadata itself, so strangers can fill no table and evict no one. It needs no
 * signature: whoever could forge one could as well register it.
 */
export function registerClient(request: unknown): ClientMetadata & { client_id: string } {
  const metadata = parseOrRefuse(metadataSchema, request, 'invalid_client_metadata');
  if (metadata.redirect_uris.length === 0) {
    throw new OAuthError(
      'invalid_redirect_uri',
      'A redirect URI must be https, or http on localhost, with no fragment.',
    );
  }
  const id = REGISTERED + Buffer.from(JSON.stringify(metadata)).toString('base64url');
  if (id.length > MAX_CLIENT_ID_LENGTH) {
    throw new OAuthError('invalid_client_metadata', 'The redirect URIs are too long. Register fewer or shorter ones.');
  }
  return { client_id: id, ...metadata };
}

/** `publisher` is the host that serves the client's document, and so vouches for its name. */
export async function findClient(id: string): Promise<ClientMetadata & { publisher?: string }> {
  if (id.startsWith('https://')) {
    const document = await fetchClientDocument(id);
    return { ...parseOrRefuse(metadataSchema, document, 'invalid_client'), publisher: new URL(id).host };
  }
  const json = id.startsWith(REGISTERED) ? Buffer.from(id.slice(REGISTERED.length), 'base64url').toString() : '';
  const metadata = metadataSchema.safeParse(parseJson(json)).data;
  if (metadata) return metadata;
  throw new OAuthError('invalid_client', 'The client id is unknown. In the assistant, leave the id and secret empty.');
}

/** An exact match, but for the port on loopback, which a desktop client picks anew each time (RFC 8252). */
export function allowsRedirect({ redirect_uris }: ClientMetadata, uri: string): boolean {
  const withoutPort = (text: string): string =>
    isLoopbackHost(new URL(text).hostname) ? text.replace(/^(http:\/\/[^/?]+):\d+(?=[/?]|$)/, '$1') : text;
  return isUsableRedirect(uri) && redirect_uris.map(withoutPort).includes(withoutPort(uri));
}
