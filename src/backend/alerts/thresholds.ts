/** When a figure counts as trouble, for alerts and the diagnosis alike. Each can be set per server. */
export interface Thresholds {
  cpuPercent: number;
  memoryPercent: number;
  diskPercent: number;
  /** How many samples in a row CPU or memory must be above its threshold. */
  samples: number;
  /** How many checks in a row a probe must fail. */
  healthFailures: number;
  silenceSeconds: number;
  /** How many times its usual rate a group must reach to be spiking. */
  spikeFactor: number;
  /** Fewer events than this are never a spike. */
  spikeMinimum: number;
}

export const DEFAULT_THRESHOLDS: Thresholds = {
  cpuPercent: 80,
  memoryPercent: 80,
  diskPercent: 90,
  samples: 3,
  healthFailures: 3,
  silenceSeconds: 60,
  spikeFactor: 5,
  spikeMinimum: 10,
};

/** `expected` is what the group's own earlier rate predicts for the period that held `count` events. */
export function isSpike(count: number, expected: number, thresholds: Thresholds = DEFAULT_THRESHOLDS): boolean {
  return count >= thresholds.spikeMinimum && count >= expected * thresholds.spikeFactor;
}
