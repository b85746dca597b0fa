import { DOWN_CHECKS } from '../../protocol/limits.js';

/** What can be set for each server. The verdict and the alerts both follow it. */
export interface Thresholds {
  cpuPercent: number;
  memoryPercent: number;
  diskPercent: number;
  /** How many samples in a row CPU or memory must be above its threshold. */
  samples: number;
  /** How many checks in a row a probe must fail. */
  healthFailures: number;
  silenceSeconds: number;
}

export const DEFAULT_THRESHOLDS: Thresholds = {
  cpuPercent: 80,
  memoryPercent: 80,
  diskPercent: 90,
  samples: 3,
  healthFailures: DOWN_CHECKS,
  silenceSeconds: 60,
};
