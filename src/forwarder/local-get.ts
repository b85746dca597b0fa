import { unescape as percentDecode } from 'node:querystring';
import type { PeerCertificate } from 'node:tls';
import { withDeadline } from '../common/deadline.js';
import { VERSION } from '../common/package-info.js';
import { readBeginning } from '../common/read-beginning.js';
import { httpRequest } from './http-request.js';

export interface GetOptions {
  timeoutMs: number;
  maxBytes?: number;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export interface GetReply {
  status: number;
  location?: string;
  /** The beginning of the body, or nothing when it broke off or outlasted the deadline. */
  body: string;
  /** Over HTTPS. */
  certificateExpiresAt?: number;
}

const DEFAULT_MAX_BYTES = 64 * 1024;

/**
 * One GET to something beside the forwarder, never through a proxy. Each has a connection of its own, since one that
 * is kept open goes on working after the app has stopped accepting new ones.
 */
export function localGet(url: URL, options: GetOptions): Promise<GetReply> {
  const { timeoutMs, maxBytes = DEFAULT_MAX_BYTES, headers } = options;
  return withDeadline(timeoutMs, options.signal, async (signal) => {
    let certificateExpiresAt: number | undefined;
    const checkServerIdentity = (host: string, certificate: PeerCertificate): Error | undefined => {
      certificateExpiresAt = Date.parse(certificate.valid_to);
      // Not imported, so that a forwarder with no HTTPS never loads it.
      return process.getBuiltinModule('node:tls').checkServerIdentity(host, certificate);
    };
    const request = { headers: requestHeaders(url, headers), agent: false, signal, checkServerIdentity };
    const response = await httpRequest(url, request);
    return {
      status: response.statusCode as number,
      location: response.headers.location,
      body: await readBeginning(response, maxBytes).catch(() => ''),
      certificateExpiresAt,
    };
  });
}

function requestHeaders({ username, password }: URL, extra: Record<string, string> = {}): Record<string, string> {
  const headers: Record<string, string> = {
    accept: 'application/json, */*;q=0.8',
    'user-agent': `server-doctor-forwarder/${VERSION}`,
  };
  if (username || password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;
  }
  for (const [name, value] of Object.entries(extra)) headers[name.toLowerCase()] = value;
  return headers;
}
