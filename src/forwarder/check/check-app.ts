import { errorMessage } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { displayUrl, isLoopbackHost } from '../../common/urls.js';
import { createMasker } from '../../log-text/masking/masker.js';
import type { Usage } from '../../protocol/wire.js';
import type { ForwarderConfig, ProbeConfig } from '../config/config.js';
import { runProbe } from '../health/run-probe.js';
import { describeMetrics, gaugesOf, isInContainer } from '../metrics/gauges.js';
import { type CheckResult, findingsOn } from './finding.js';

export function checkProbes({ health, masking }: ForwarderConfig): Promise<CheckResult[]> {
  const { ok, fail } = findingsOn('probe');
  const { mask } = createMasker(masking);
  return Promise.all(
    health.map(async (probe) => {
      const { status, message, httpStatus, latencyMs } = await runProbe(probe, mask);
      const url = mask(displayUrl(probe.url));
      return status === 'UP'
        ? ok(`${url} is UP in ${latencyMs} ms${message && `, but degraded: ${message}`}`)
        : fail(`${url} is ${status}: ${message}; ${probeFix(probe, httpStatus)}`);
    }),
  );
}

function probeFix({ url }: ProbeConfig, httpStatus: number): string {
  if (httpStatus === 401 || httpStatus === 403) return 'give the probe `headers`, or open the route';
  if (httpStatus >= 300 && httpStatus < 500) return "correct the probe's url";
  if (httpStatus !== 0) return 'the app itself reports this, so see its log';
  const isOwnLoopback = isInContainer() && isLoopbackHost(new URL(url).hostname);
  return `start the app, or correct the probe's url${isOwnLoopback ? ". In a sidecar, use the app's service name, not localhost" : ''}`;
}

export async function checkMetrics({ metrics }: ForwarderConfig): Promise<CheckResult[]> {
  const { ok, fail } = findingsOn('metrics');
  if (!metrics) return [ok('switched off')];
  const memoryOf = ({ memoryUsed, memoryMax }: Usage): string =>
    `${formatBytes(memoryUsed)} used${memoryMax ? ` of ${formatBytes(memoryMax)}` : ', with no limit'}`;
  const gauges = gaugesOf(metrics).map(({ scope, source, read }) =>
    read().then(
      (usage) => ok(`${scope} memory: ${memoryOf(usage)}`),
      (error: unknown) => fail(`${source}: ${errorMessage(error)}`),
    ),
  );
  return [ok(describeMetrics(metrics)), ...(await Promise.all(gauges))];
}
