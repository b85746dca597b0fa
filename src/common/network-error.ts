import { errorCode, errorMessage } from './errors.js';

export type NetworkFailure = 'dns' | 'refused' | 'unreachable' | 'timeout' | 'reset' | 'tls' | 'not-http' | 'other';

const CODES: [NetworkFailure, RegExp][] = [
  ['dns', /^(?:ENOTFOUND|EAI_)/],
  ['refused', /^ECONNREFUSED$/],
  ['unreachable', /^E(?:HOST|NET)(?:UNREACH|DOWN)$|^EADDRNOTAVAIL$/],
  ['timeout', /^ETIMEDOUT$|_TIMEOUT$/],
  ['reset', /^(?:ECONNRESET|EPIPE|UND_ERR_SOCKET)$/],
  ['tls', /CERT|SSL|TLS|^UNABLE_TO_|^EPROTO$/],
  ['not-http', /^HPE_|^HTTPParserError$/],
];

export function classifyNetworkError(error: unknown): NetworkFailure {
  const code = errorCode(error) ?? (error as Error | undefined)?.name ?? '';
  return CODES.find(([, pattern]) => pattern.test(code))?.[0] ?? 'other';
}

/** Why a request got no reply. The same failure always reads the same, so that it is logged once. */
export function describeNetworkError(error: unknown): string {
  switch (classifyNetworkError(error)) {
    case 'dns':
      return 'DNS lookup failed: the host name does not resolve';
    case 'refused':
      return 'connection refused: nothing listens on that port';
    case 'unreachable':
      return 'host unreachable: there is no route to it';
    case 'timeout':
      return `timeout: ${errorMessage(error)}`;
    case 'reset':
      return 'connection reset: the server closed it without a reply';
    case 'tls':
      return `TLS failed: ${describeTlsError(error)}`;
    case 'not-http':
      return 'the reply is not HTTP';
    default:
      return errorMessage(error);
  }
}

function describeTlsError(error: unknown): string {
  const code = errorCode(error) ?? '';
  if (/WRONG_VERSION|PACKET_LENGTH|EPROTO/.test(code)) return 'that port does not speak HTTPS';
  // OpenSSL's own messages hold a thread id, which differs each time.
  return code.startsWith('ERR_SSL_') ? code : errorMessage(error);
}
