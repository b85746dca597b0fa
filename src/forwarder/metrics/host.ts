import { currentLoad } from 'systeminformation/cpu-current-load';
import { mem } from 'systeminformation/mem';
import type { Usage } from '../../protocol/wire.js';
import { toUsage } from './usage.js';

/** CPU is the average since the previous call, so the first call's is the average since boot. */
export async function readHostUsage(): Promise<Usage> {
  const [load, { total, available }] = await Promise.all([currentLoad(), mem()]);
  // Not `used`, which counts the page cache.
  return toUsage(load.cpus.length > 0 ? load.currentLoad / 100 : null, total - available, total);
}
