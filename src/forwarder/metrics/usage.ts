import type { Usage } from '../../protocol/wire.js';

/** `memoryMax` is null where nothing limits the memory. */
export function toUsage(cpuUsage: number | null, memoryUsed: number, memoryMax: number | null): Usage {
  return {
    cpuUsage: cpuUsage === null ? null : Number(Math.min(Math.max(cpuUsage, 0), 1).toFixed(4)),
    memoryUsed,
    memoryMax,
    memoryPercent: memoryMax ? Number(Math.min((memoryUsed / memoryMax) * 100, 100).toFixed(2)) : null,
  };
}
