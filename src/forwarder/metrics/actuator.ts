import { describeNetworkError } from '../../common/network-error.js';
import { parseJson } from '../../common/parse-json.js';
import type { Usage } from '../../protocol/wire.js';
import { localGet } from '../local-get.js';
import { toUsage } from './usage.js';

const TIMEOUT_MS = 3000;

const STATUS_FIXES: Record<number, string> = {
  401: 'put user:password@ in actuatorUrl, or let the endpoint through Spring Security',
  403: 'let the endpoint through Spring Security',
  404: 'end actuatorUrl in /actuator/metrics, and add `metrics` to management.endpoints.web.exposure.include',
};

/** The JVM's own CPU and its heap. Rejects with the cause and the fix. */
export async function readJvmUsage(actuatorUrl: string, signal?: AbortSignal): Promise<Usage> {
  const read = (metric: string, tag?: string): Promise<number | null> => readMetric(actuatorUrl, metric, tag, signal);
  const [cpu, used, max] = await Promise.all([
    // Not every JVM has this one.
    read('process.cpu.usage').catch(() => null),
    // Without the tag these add up every pool, and the pools outside the heap have no maximum.
    read('jvm.memory.used', 'area:heap'),
    read('jvm.memory.max', 'area:heap'),
  ]);
  if (used === null) throw new Error(`the reply holds no heap figure; ${STATUS_FIXES[404]}`);
  return toUsage(cpu, used, max);
}

/** Null for Actuator's ways to say "unknown": a negative number, or the string "NaN". */
async function readMetric(base: string, metric: string, tag?: string, signal?: AbortSignal): Promise<number | null> {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${metric}`;
  if (tag) url.searchParams.append('tag', tag);
  const { status, body } = await localGet(url, { timeoutMs: TIMEOUT_MS, signal }).catch((error: unknown) => {
    throw new Error(`${describeNetworkError(error)}; start the app, or correct actuatorUrl`);
  });
  if (status !== 200) throw new Error(`HTTP ${status}; ${STATUS_FIXES[status] ?? 'check the app and actuatorUrl'}`);
  const value = parseJson<{ measurements?: { value?: unknown }[] }>(body)?.measurements?.[0]?.value;
  return typeof value === 'number' && value >= 0 ? value : null;
}
