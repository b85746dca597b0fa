import type { BackendReply } from './backend-client.js';

export function isAcknowledgement({ status, isWebPage }: BackendReply): boolean {
  return status >= 200 && status < 300 && !isWebPage;
}

/** The cause and the fix of a reply that is no acknowledgement. It never quotes the body, which may quote a log. */
export function describeReply({ status }: BackendReply, server: string, tokenFile?: string): string {
  if (status < 300) return 'it answers with a web page, so this is not the backend; check backend.url';
  if (status < 400)
    return `it redirects (HTTP ${status}); set backend.url to the final address, often the https:// one`;
  const token = `the one that \`register ${server}\` or \`server rotate ${server}\` last printed`;
  const tokenFix = tokenFile ? `in ${tokenFile} (backend.tokenFile), put ${token}` : `set backend.token to ${token}`;
  if (status === 401) return `the token was refused (HTTP 401); ${tokenFix}`;
  if (status === 403) {
    return `it is forbidden (HTTP 403); let it through the proxy or firewall before the backend, or if the token was refused, ${tokenFix}`;
  }
  if (status === 404) {
    return `it knows no such server or path (HTTP 404); check backend.url and the token, and that ${server} is registered`;
  }
  if (status === 408) return 'the request took too long to arrive (HTTP 408)';
  if (status === 413)
    return 'the request is too large (HTTP 413); raise the body limit of the proxy before the backend';
  if (status === 429) return 'it asks for fewer requests (HTTP 429)';
  if (status >= 500) return `it is failing or restarting (HTTP ${status}); see the backend's log`;
  return `it refuses the request (HTTP ${status}); check backend.url, and see the backend's log`;
}
