import { existsSync } from 'node:fs';
import { currentLoad } from 'systeminformation/cpu-current-load';
import { mem } from 'systeminformation/mem';
import { displayUrl } from '../../common/urls.js';
import type { MetricScope, Usage } from '../../protocol/wire.js';
import type { MetricsConfig } from '../config/config.js';
import { readJvmUsage } from './actuator.js';
import { createCgroupReader } from './cgroup.js';
import { toUsage } from './usage.js';

export interface Gauge {
  scope: MetricScope;
  source: string;
  read(stopped?: AbortSignal): Promise<Usage>;
}

export function gaugesOf({ scope, actuatorUrl }: MetricsConfig): Gauge[] {
  const gauges: Gauge[] = [{ scope: 'host', source: 'this host', read: readHostUsage }];
  if (actuatorUrl) {
    gauges.push({ scope: 'jvm', source: displayUrl(actuatorUrl), read: (stop) => readJvmUsage(actuatorUrl, stop) });
  }
  if (scope === 'container') {
    const readCgroup = createCgroupReader();
    gauges.push({ scope, source: '/sys/fs/cgroup', read: async () => readCgroup() });
  }
  return gauges;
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

/** CPU is the average since the previous call, so the first call's is the average since boot. */
async function readHostUsage(): Promise<Usage> {
  const [load, { total, available }] = await Promise.all([currentLoad(), mem()]);
  // Not `used`, which counts the page cache.
  return toUsage(load.cpus.length > 0 ? load.currentLoad / 100 : null, total - available, total);
}
