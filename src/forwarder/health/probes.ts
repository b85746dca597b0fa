import { randomUUID } from 'node:crypto';
import type { Logger } from '../../common/logger.js';
import { createMasker } from '../../log-text/masking/masker.js';
import { DOWN_CHECKS } from '../../protocol/limits.js';
import type { HealthCheck } from '../../protocol/wire.js';
import type { ForwarderConfig, ProbeConfig } from '../config/config.js';
import { type Repeating, repeat } from '../repeat.js';
import { runProbe } from './run-probe.js';

/** Each probe has a timer of its own, so one that hangs delays no other. */
export function startProbes(
  { health, masking }: Pick<ForwarderConfig, 'health' | 'masking'>,
  log: Logger,
  emit: (check: HealthCheck) => void,
): Repeating {
  const { mask } = createMasker(masking);
  const probes = health.map((probe) => startProbe(probe, mask, log, emit));
  return {
    stop(): void {
      for (const probe of probes) probe.stop();
    },
  };
}

function startProbe(
  probe: ProbeConfig,
  mask: (text: string) => string,
  log: Logger,
  emit: (check: HealthCheck) => void,
): Repeating {
  const { intervalMs } = probe;
  const name = mask(probe.name);
  let startingUntil = performance.now() + probe.startPeriodMs;
  let failures = 0;

  return repeat(intervalMs, async (stopped) => {
    const ts = Date.now();
    const starting = performance.now() < startingUntil;
    const result = await runProbe(probe, mask, stopped);
    if (stopped.aborted) return;
    const check: HealthCheck = { ts, ...result, eventId: randomUUID(), name, intervalMs };
    if (result.status === 'UP') {
      if (failures >= DOWN_CHECKS) log.info(`probe ${name} is UP again`);
      failures = 0;
      startingUntil = 0;
    } else if (starting) {
      check.starting = true;
    } else if (++failures === DOWN_CHECKS) {
      log.warn(`probe ${name} is ${result.status}: ${result.message}`);
    }
    emit(check);
  });
}
