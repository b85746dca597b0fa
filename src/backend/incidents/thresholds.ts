import { DOWN_CHECKS } from '../../protocol/limits.js';

/** What can be set for each server. The verdict and the alerts both follow it. */
export const DEFAULT_THRESHOLDS = {
  cpuPercent: 80,
  memoryPercent: 80,
  diskPercent: 90,
  /** How many samples in a row CPU or memory must be above its threshold. */
  samples: 3,
  /** How many checks in a row a probe must fail. */
  healthFailures: DOWN_CHECKS,
  silenceSeconds: 60,
};

export type Thresholds = Record<keyof typeof DEFAULT_THRESHOLDS, number>;
