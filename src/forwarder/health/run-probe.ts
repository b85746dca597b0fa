import { classifyNetworkError, describeNetworkError } from '../../common/network-error.js';
import { displayUrl } from '../../common/urls.js';
import type { HealthCheck } from '../../protocol/wire.js';
import type { ProbeConfig } from '../config/config.js';
import { type GetReply, localGet } from '../local-get.js';
import { readHealthReply } from './health-reply.js';

export type ProbeResult = Pick<HealthCheck, 'status' | 'message' | 'httpStatus' | 'latencyMs'>;

const MAX_REDIRECTS = 3;
const MAX_MESSAGE_LENGTH = 500;

/** One check. It never rejects: a failure is a result. */
export async function runProbe(
  probe: ProbeConfig,
  mask: (text: string) => string,
  signal?: AbortSignal,
): Promise<ProbeResult> {
  const startedAt = performance.now();
  const { message, ...result } = await ask(probe, signal).catch((error: unknown) => ({
    status: 'DOWN' as const,
    httpStatus: 0,
    message: describeNetworkError(error),
  }));
  return {
    ...result,
    latencyMs: Math.round(performance.now() - startedAt),
    // Masked before it is cut, since half a secret no longer looks like one.
    message: mask(message).replace(/\s+/g, ' ').slice(0, MAX_MESSAGE_LENGTH),
  };
}

async function ask(probe: ProbeConfig, signal?: AbortSignal): Promise<Omit<ProbeResult, 'latencyMs'>> {
  let url = new URL(probe.url);
  for (let redirects = 0; ; redirects++) {
    const reply = await getPastOneReset(url, probe, signal);
    const next = reply.status >= 300 && reply.status < 400 && reply.location && URL.parse(reply.location, url.href);
    if (!next) return { ...readHealthReply(reply), httpStatus: reply.status };
    // The probe's headers may be secrets, so they stay with the origin that they were written for.
    if (next.origin !== url.origin || redirects === MAX_REDIRECTS) {
      const message = `HTTP ${reply.status}: redirects to ${displayUrl(next)}, which is not followed`;
      return { status: 'DOWN', httpStatus: reply.status, message };
    }
    url = next;
  }
}

/** A worker that is being recycled drops a connection now and then, while the app stays up. */
function getPastOneReset(url: URL, { timeoutMs, headers }: ProbeConfig, signal?: AbortSignal): Promise<GetReply> {
  const get = (): Promise<GetReply> => localGet(url, { timeoutMs, headers, signal });
  return get().catch((error: unknown) => (classifyNetworkError(error) === 'reset' ? get() : Promise.reject(error)));
}
