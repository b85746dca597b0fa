import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import type { DiskUsage, MetricSample } from '../../protocol/wire.js';
import type { ForwarderConfig } from '../config/config.js';
import type { Problems } from '../problems.js';
import { type Repeating, repeat } from '../repeat.js';
import { ConsumerSampler, type Consumers, type ContainerUsage } from './consumers.js';
import { readDisks } from './disks.js';
import { type Gauge, gaugesOf } from './gauges.js';

/** CPU is a difference between two readings; over less than this it would show mostly our own start. */
const FIRST_SAMPLE_MS = 1000;

/** A reading that fails is a problem to report, and stops nothing else. */
export function startMetrics(
  { server, logs, metrics }: Pick<ForwarderConfig, 'server' | 'logs' | 'metrics'>,
  problems: Problems,
  emit: (sample: MetricSample) => void,
  docker?: ContainerUsage,
): Repeating {
  if (!metrics) return { stop(): void {} };
  const gauges = gaugesOf(metrics);
  const sampler = new ConsumerSampler(metrics.processes, docker, problems);
  const logPaths = logs.map(({ path }) => path);

  const readAll = async (wanted: Gauge[], stopped: AbortSignal): Promise<MetricSample['data'][]> => {
    const readings = wanted.map(async ({ scope, source, read }) => {
      try {
        const usage = await read(stopped);
        problems.clear('metrics', source);
        return [{ ...usage, scope }];
      } catch (error) {
        if (!stopped.aborted) problems.raise('metrics', source, errorMessage(error));
        return [];
      }
    });
    return (await Promise.all(readings)).flat();
  };

  let firstRound = true;
  return repeat(metrics.intervalMs, async (stopped) => {
    if (firstRound) {
      firstRound = false;
      const counters = gauges.filter(({ scope }) => scope !== 'jvm');
      await sampler.read(stopped);
      await readAll(counters, stopped);
      await delay(Math.min(FIRST_SAMPLE_MS, metrics.intervalMs), undefined, { signal: stopped });
    }
    const ts = Date.now();
    const [readings, disks] = await Promise.all([readAll(gauges, stopped), readDisks(logPaths)]);
    const consumers = await sampler.sample(
      readings.find(({ scope }) => scope === 'host'),
      stopped,
    );
    if (stopped.aborted) return;
    for (const data of combine(readings, { disks, ...consumers }))
      emit({ serverName: server, ts, type: 'METRIC', eventId: randomUUID(), data });
  });
}

/** The host is reported once: within the first sample of a smaller scope, or else as a sample of its own. */
function combine(
  readings: MetricSample['data'][],
  machine: Consumers & { disks: DiskUsage[] },
): MetricSample['data'][] {
  const host = readings.find(({ scope }) => scope === 'host');
  const [first, ...others] = readings.filter((reading) => reading !== host);
  if (first) return [{ ...first, host, ...machine }, ...others];
  return host ? [{ ...host, ...machine }] : [];
}
