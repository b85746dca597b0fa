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

/** Under these collectors either generation may grow to the whole heap, and each reports that as its maximum. */
const SHARES_THE_HEAP = /^(?:ZGC|Shenandoah) Old Gen/;

interface MetricReply {
  measurements?: { value?: unknown }[];
  availableTags?: { tag?: unknown; values?: unknown }[];
}

interface Metric {
  /** Null for Actuator's ways to say "unknown": a negative number, or the string "NaN". */
  value: number | null;
  /** The memory pools that `value` is the sum of. */
  pools: string[];
}

/** The JVM's own CPU and its heap. Rejects with the cause and the fix. */
export async function readJvmUsage(actuatorUrl: string, signal?: AbortSignal): Promise<Usage> {
  const read = (metric: string, tag?: string): Promise<Metric> => readMetric(actuatorUrl, metric, tag, signal);
  const [cpu, used, summedMax] = await Promise.all([
    // Not every JVM has this one.
    read('process.cpu.usage').catch(() => undefined),
    // Without the tag these add up every pool, and the pools outside the heap have no maximum.
    read('jvm.memory.used', 'area:heap'),
    read('jvm.memory.max', 'area:heap'),
  ]);
  if (used.value === null) throw new Error(`the reply holds no heap figure; ${STATUS_FIXES[404]}`);
  const wholeHeap = summedMax.pools.find((pool) => SHARES_THE_HEAP.test(pool));
  const max = wholeHeap ? await read('jvm.memory.max', `id:${wholeHeap}`) : summedMax;
  return toUsage(cpu?.value ?? null, used.value, max.value);
}

async function readMetric(base: string, metric: string, tag?: string, signal?: AbortSignal): Promise<Metric> {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${metric}`;
  if (tag) url.searchParams.append('tag', tag);
  const { status, body } = await localGet(url, { timeoutMs: TIMEOUT_MS, signal }).catch((error: unknown) => {
    throw new Error(`${describeNetworkError(error)}; start the app, or correct actuatorUrl`);
  });
  if (status !== 200) throw new Error(`HTTP ${status}; ${STATUS_FIXES[status] ?? 'check the app and actuatorUrl'}`);
  const reply = parseJson<MetricReply>(body);
  const value = reply?.measurements?.[0]?.value;
  const pools = reply?.availableTags?.find((available) => available.tag === 'id')?.values;
  return { value: typeof value === 'number' && value >= 0 ? value : null, pools: Array.isArray(pools) ? pools : [] };
}
