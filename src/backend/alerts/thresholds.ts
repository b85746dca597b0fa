import { DOWN_CHECKS } from '../../protocol/limits.js';
import { DEFAULT_THRESHOLDS, PRESSURE_SAMPLES, SILENCE_MS, type UsageThresholds } from '../diagnosis/thresholds.js';

/** What can be set for each server. */
export interface AlertThresholds extends UsageThresholds {
  /** How many samples in a row CPU or memory must be above its threshold. */
  samples: number;
  /** How many checks in a row a probe must fail. */
  healthFailures: number;
  silenceSeconds: number;
}

export const DEFAULT_ALERT_THRESHOLDS: AlertThresholds = {
  ...DEFAULT_THRESHOLDS,
  samples: PRESSURE_SAMPLES,
  healthFailures: DOWN_CHECKS,
  silenceSeconds: SILENCE_MS / 1000,
};
