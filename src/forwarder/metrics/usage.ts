import type { Usage } from '../../protocol/wire.js';

export function toShare(ratio: number): number {
  return Number(Math.min(Math.max(ratio, 0), 1).toFixed(4));
}

/** `memoryMax` is null where nothing limits the memory. */
export function toUsage(cpuUsage: number | null, memoryUsed: number, memoryMax: number | null): Usage {
  return {
    cpuUsage: cpuUsage === null ? null : toShare(cpuUsage),
    memoryUsed,
    memoryMax,
    memoryPercent: memoryMax ? Number(Math.min((memoryUsed / memoryMax) * 100, 100).toFixed(2)) : null,
  };
}
