import { classifyNetworkError, describeNetworkError } from '../../common/network-error.js';
import { displayUrl } from '../../common/urls.js';
import type { HealthCheck } from '../../protocol/wire.js';
import type { ProbeConfig } from '../config/config.js';
import { type GetReply, localGet } from '../local-get.js';
import { readHealthReply } from './health-reply.js';
import { connectOnce } from './tcp-probe.js';

export type ProbeResult = Pick<HealthCheck, 'status' | 'message' | 'httpStatus' | 'latencyMs' | 'certificateExpiresAt'>;
type ProbeAnswer = Omit<ProbeResult, 'latencyMs'>;

const MAX_REDIRECTS = 3;
const MAX_MESSAGE_LENGTH = 500;
const SIGN_IN_PATH =
  /(?<![a-z])(?:(?:log|sign)[_-]?(?:in|on)|sso|saml2?|oauth2?|authorize|authenticate)(?![a-z])|\/(?:auth|sessions?\/new)\/?$/i;
const PASSWORD_FIELD = /<input\s[^<>]{0,500}type=["']?password/i;

/** One check. It never rejects: a failure is a result. */
export async function runProbe(
  probe: ProbeConfig,
  mask: (text: string) => string,
  signal?: AbortSignal,
): Promise<ProbeResult> {
  const ask = probe.url.startsWith('tcp:') ? connectOnly : request;
  const startedAt = performance.now();
  const { message, ...result } = await ask(probe, signal).catch(
    (error: unknown): ProbeAnswer => ({
      status: 'DOWN',
      httpStatus: 0,
      message: describeNetworkError(error),
    }),
  );
  return {
    ...result,
    latencyMs: Math.round(performance.now() - startedAt),
    // Masked before it is cut, since half a secret no longer looks like one.
    message: mask(message).replace(/\s+/g, ' ').slice(0, MAX_MESSAGE_LENGTH),
  };
}

async function connectOnly({ url, timeoutMs }: ProbeConfig, stopped?: AbortSignal): Promise<ProbeAnswer> {
  await connectOnce(new URL(url), timeoutMs, stopped);
  return { status: 'UP', httpStatus: 0, message: '' };
}

async function request(probe: ProbeConfig, signal?: AbortSignal): Promise<ProbeAnswer> {
  const asked = new URL(probe.url);
  let url = asked;
  let redirectStatus = 0;
  for (let redirects = 0; ; redirects++) {
    const reply = await getPastOneReset(url, probe, signal);
    const { status: httpStatus, location, certificateExpiresAt } = reply;
    const redirected = (target: URL, why: string): ProbeAnswer => ({
      status: 'DOWN',
      httpStatus: redirectStatus,
      message: `HTTP ${redirectStatus}: redirects to ${displayUrl(target)}, which ${why}`,
      certificateExpiresAt,
    });
    const next = httpStatus >= 300 && httpStatus < 400 && location && URL.parse(location, url.href);
    if (!next) {
      if (isSignInPage(asked, url, reply.body)) return redirected(url, 'is a sign-in page');
      return { ...readHealthReply(reply), httpStatus, certificateExpiresAt };
    }
    redirectStatus = httpStatus;
    // The probe's headers may be secrets, so they stay with the origin that they were written for.
    if (next.origin !== url.origin || redirects === MAX_REDIRECTS) return redirected(next, 'is not followed');
    url = next;
  }
}

/** Such a page answers 200 whatever the state of the route behind it. A probe that asks for one gets what it asked. */
function isSignInPage(asked: URL, reached: URL, body: string): boolean {
  const lastSegment = ({ pathname }: URL): string | undefined => pathname.split('/').findLast(Boolean);
  if (asked.href === reached.href || SIGN_IN_PATH.test(asked.pathname)) return false;
  const leadsBack = [...reached.searchParams.values()].some((value) => value.endsWith(asked.pathname + asked.search));
  if (leadsBack) return true;
  return (
    lastSegment(asked) !== lastSegment(reached) &&
    (SIGN_IN_PATH.test(reached.pathname + reached.hash) || PASSWORD_FIELD.test(body))
  );
}

/** A worker that is being recycled drops a connection now and then, while the app stays up. */
function getPastOneReset(url: URL, { timeoutMs, headers }: ProbeConfig, signal?: AbortSignal): Promise<GetReply> {
  const get = (): Promise<GetReply> => localGet(url, { timeoutMs, headers, signal });
  return get().catch((error: unknown) => (classifyNetworkError(error) === 'reset' ? get() : Promise.reject(error)));
}
