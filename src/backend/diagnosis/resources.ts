import { groupBy } from '../../common/group-by.js';
import { sum } from '../../common/numbers.js';
import { type DiskStep, readDisks, readUsage, type UsageStep } from '../store/evidence/usage.js';
import { stepFor } from './grid.js';
import { findGrowth, type Growth, type Point } from './growth.js';
import type { Patient } from './patient.js';
import type { ResourceUsage, TimeRange } from './types.js';

export interface Reading extends Point {
  peak: number;
  /** How many samples it stands for. */
  samples: number;
  usedBytes: number | null;
  totalBytes: number | null;
}

/** One resource of one scope or mount. A trend never mixes them. */
export interface ResourceHistory {
  usage: ResourceUsage;
  /** Oldest first. */
  readings: Reading[];
  growth: Growth | undefined;
}

/** In an hour, each sample is a step of its own. */
const USAGE_POINTS = 360;
const DISK_POINTS = 120;

/** In percentage points. */
const MIN_RISE = { cpu: 20, memory: 8, disk: 2 };

export async function readResources({ samples }: Patient, range: TimeRange): Promise<ResourceHistory[]> {
  const usage = await readUsage(samples, range, stepFor(range, USAGE_POINTS, 1000));
  const disks = await readDisks(samples, range, stepFor(range, DISK_POINTS, 1000));
  return [
    ...[...groupBy(usage, ({ scope }) => scope)].flatMap(([scope, steps]) => {
      const unit = steps.at(-1)?.memory === null ? 'bytes' : 'percent';
      const memory = steps.flatMap((step) => memoryReading(step, unit));
      return [summarize('cpu', scope, 'percent', steps.flatMap(cpuReading)), summarize('memory', scope, unit, memory)];
    }),
    ...[...groupBy(disks, ({ mount }) => mount)].map(([mount, steps]) =>
      summarize('disk', mount, 'percent', steps.map(diskReading)),
    ),
  ].filter((history) => history !== undefined);
}

function cpuReading({ lastAt: at, samples, cpu, cpuPeak }: UsageStep): Reading[] {
  return cpu === null ? [] : [{ at, samples, value: cpu, peak: cpuPeak ?? cpu, usedBytes: null, totalBytes: null }];
}

function memoryReading(step: UsageStep, unit: ResourceUsage['unit']): Reading[] {
  const { lastAt: at, samples, usedBytes, totalBytes } = step;
  const [value, peak] = unit === 'bytes' ? [usedBytes, step.usedBytesPeak] : [step.memory, step.memoryPeak];
  return value === null ? [] : [{ at, samples, value, peak: peak ?? value, usedBytes, totalBytes }];
}

function diskReading({ lastAt: at, samples, usedBytes, usedBytesPeak, totalBytes }: DiskStep): Reading {
  const percent = (bytes: number): number => (100 * bytes) / totalBytes;
  return { at, samples, value: percent(usedBytes), peak: percent(usedBytesPeak), usedBytes, totalBytes };
}

function summarize(
  resource: ResourceUsage['resource'],
  of: string,
  unit: ResourceUsage['unit'],
  readings: Reading[],
): ResourceHistory | undefined {
  const latest = readings.at(-1);
  if (!latest) return undefined;
  const highest = readings.reduce((high, reading) => (reading.peak > high.peak ? reading : high));
  const growth = findGrowth(readings, unit === 'bytes' ? highest.peak / 5 : MIN_RISE[resource]);
  const fills = growth && !growth.after && unit === 'percent' && resource !== 'cpu';
  const usage: ResourceUsage = {
    ...{ resource, of, unit },
    latest: latest.value,
    latestAt: latest.at,
    average: sum(readings.map(({ value, samples }) => value * samples)) / sum(readings.map(({ samples }) => samples)),
    peak: highest.peak,
    peakAt: highest.at,
    usedBytes: latest.usedBytes,
    totalBytes: latest.totalBytes,
    growth: growth
      ? {
          ...{ since: growth.since, until: growth.until, from: growth.from, to: growth.to },
          fullInMs: fills ? Math.max(0, 100 - latest.value) / growth.perMs : null,
        }
      : null,
  };
  return { usage, readings, growth };
}
