import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import type { MetricSample, MetricScope, Usage } from '../../protocol/wire.js';
import type { ForwarderConfig, MetricsConfig } from '../config/config.js';
import { displayUrl } from '../local-get.js';
import type { Problems } from '../problems.js';
import { type Repeating, repeat } from '../repeat.js';
import { readJvmUsage } from './actuator.js';
import { createCgroupReader } from './cgroup.js';
import { readDisks } from './disks.js';
import { readHostUsage } from './host.js';

/** Figures of something smaller than the host, which may be away. */
interface Gauge {
  scope: MetricScope;
  source: string;
  read(stopped?: AbortSignal): Promise<Usage>;
}

/** CPU is a difference between two readings; over less than this it would show mostly our own start. */
const FIRST_SAMPLE_MS = 1000;

/** Every round reports the host once: as a sample of its own, or within the first sample of a smaller scope. */
export function startMetrics(
  { server, logs, metrics }: Pick<ForwarderConfig, 'server' | 'logs' | 'metrics'>,
  problems: Problems,
  emit: (sample: MetricSample) => void,
): Repeating {
  if (!metrics) return { stop(): void {} };
  const gauges = gaugesOf(metrics);
  const logPaths = logs.map(({ path }) => path);

  const readGauge = async ({ scope, source, read }: Gauge, stopped: AbortSignal): Promise<MetricSample['data'][]> => {
    try {
      const usage = await read(stopped);
      problems.clear('metrics', source);
      return [{ ...usage, scope }];
    } catch (error) {
      if (!stopped.aborted) problems.raise('metrics', source, errorMessage(error));
      return [];
    }
  };

  let firstRound = true;
  return repeat(metrics.intervalMs, async (stopped) => {
    if (firstRound) {
      firstRound = false;
      const counters = gauges.filter(({ scope }) => scope === 'container');
      await Promise.all([readHostUsage(), ...counters.map((gauge) => readGauge(gauge, stopped))]);
      await delay(Math.min(FIRST_SAMPLE_MS, metrics.intervalMs), undefined, { signal: stopped });
    }
    const ts = Date.now();
    const [host, disks, ...readings] = await Promise.all([
      readHostUsage(),
      readDisks(logPaths),
      ...gauges.map((gauge) => readGauge(gauge, stopped)),
    ]);
    if (stopped.aborted) return;
    const [first, ...others] = readings.flat();
    for (const data of [first ? { ...first, host, disks } : { ...host, scope: 'host' as const, disks }, ...others]) {
      emit({ serverName: server, ts, type: 'METRIC', eventId: randomUUID(), data });
    }
  });
}

/** Says whose figures are reported. */
export function describeMetrics({ scope, actuatorUrl }: MetricsConfig): string {
  const owners = [
    isInContainer() ? 'the host that runs this container' : 'this host',
    scope === 'container' && "this process's own cgroup (a sidecar's is not the app's)",
    actuatorUrl && `the JVM at ${displayUrl(actuatorUrl)}`,
  ];
  return `CPU and memory of ${owners.filter(Boolean).join(' and of ')}`;
}

export function isInContainer(): boolean {
  return existsSync('/.dockerenv') || existsSync('/run/.containerenv') || 'KUBERNETES_SERVICE_HOST' in process.env;
}

export function gaugesOf({ scope, actuatorUrl }: MetricsConfig): Gauge[] {
  const gauges: Gauge[] = [];
  if (actuatorUrl) {
    gauges.push({ scope: 'jvm', source: displayUrl(actuatorUrl), read: (stop) => readJvmUsage(actuatorUrl, stop) });
  }
  if (scope === 'container') {
    const readCgroup = createCgroupReader();
    gauges.push({ scope, source: '/sys/fs/cgroup', read: async () => readCgroup() });
  }
  return gauges;
}
