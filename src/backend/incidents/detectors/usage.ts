import { formatBytes } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { MINUTE_MS } from '../../../common/time.js';
import type { Consumer } from '../../../protocol/wire.js';
import type { UsageStep } from '../../store/evidence/usage.js';
import {
  type ConsumerSample,
  type MeasuredResource,
  readConsumers,
  readUsageSteps,
} from '../../store/evidence/usage.js';
import type { Detector, Window } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';
import { findIncidents, withStored } from '../spells.js';

type Reading = MeasuredResource & { at: number; percent: number };

const RESOURCES = ['cpu', 'memory', 'disk'] as const;

/** A JVM's figures stop with its app, and a mount can be removed. */
const STALE_MS = 15 * MINUTE_MS;

/** One reading this far below the threshold ends a spell. Nearer to it, several in a row are needed. */
const CLEAR_MARGIN_PERCENT = 5;

/** How far back a culprit's growth is measured. */
const GROWTH_MS = 30 * MINUTE_MS;

const CONTAINER = 'container:';
const SCOPE_NAMES: Record<string, string> = { host: 'Host', container: 'Container', jvm: 'JVM' };

/** In our own words. `of` is a scope, a mount or a container. */
export function resourceName({ resource, of }: MeasuredResource): string {
  if (resource === 'disk') return 'Disk';
  return `${SCOPE_NAMES[of] ?? "A container's"} ${resource === 'cpu' ? 'CPU' : 'memory'}`;
}

/** CPU, memory and disks above their thresholds. The host's, the JVM's and each container's figures are judged apart. */
export const usage: Detector<{ samples: UsageStep[]; consumers: ConsumerSample[] }> = {
  kinds: [...RESOURCES],
  topics: ['usage'],

  read: async (store, { server, since, until }) => ({
    samples: await readUsageSteps(store, server.id, { since, until }, 1),
    consumers: await readConsumers(store, server.id, { since: since - GROWTH_MS, until }),
  }),

  detect({ samples, consumers }, window) {
    const readings = samples
      .filter(({ unit }) => unit === 'percent')
      .map(({ resource, of, start: at, value: percent }) => ({ resource, of, at, percent }));
    const ofContainers = consumers.flatMap(({ at, containers = [] }) =>
      containers.flatMap(({ name, memoryUsed, memoryMax }): Reading[] =>
        memoryMax ? [{ resource: 'memory', of: CONTAINER + name, at, percent: (100 * memoryUsed) / memoryMax }] : [],
      ),
    );
    const byResource = groupBy([...readings, ...ofContainers], ({ resource }) => resource);
    return RESOURCES.flatMap((resource) => {
      const bySubject = groupBy(byResource.get(resource) ?? [], ({ of }) => of);
      return withStored(bySubject.keys(), window, resource).flatMap((of) =>
        findPressure({ resource, of }, bySubject.get(of) ?? [], consumers, window),
      );
    });
  },
};

function findPressure(
  gauge: MeasuredResource,
  readings: Reading[],
  consumers: ConsumerSample[],
  window: Window,
): Detection[] {
  const { resource, of } = gauge;
  const { thresholds } = window;
  const isContainer = resource !== 'disk' && of.startsWith(CONTAINER);
  const limit = Math.max(thresholds[`${resource}Percent`], isContainer ? RULES.memory.containerPercent : 0);
  const name = resourceName(gauge);
  const full = resource === 'cpu' ? Infinity : RULES[resource].fullPercent;
  return findIncidents(readings, window, {
    kind: resource,
    subject: of,
    staleMs: STALE_MS,
    needed: resource === 'disk' ? 1 : thresholds.samples,
    isBad: ({ percent }) => percent > limit && limit < 100,
    neededToEnd: ({ percent }) => (percent <= limit - CLEAR_MARGIN_PERCENT ? 1 : thresholds.samples),
    describeVoid: ({ percent }) => `${name} is at ${Math.floor(percent)}%, and its threshold is now ${limit}%`,
    describe(last, { start, end, confirmed, bad, earlier, endedBy }) {
      // One that a gap cut short is kept, since a backlog may yet fill the gap and confirm it.
      if (!confirmed && end !== null && end > last.at) return undefined;
      const peak = bad.reduce((highest, { percent }) => Math.max(highest, percent), Number(earlier?.memo?.peak ?? 0));
      const level = end === null ? last.percent : peak;
      const isFull = confirmed && level >= full;
      const wasBrief = resource === 'cpu' && end !== null && end - start < RULES.cpu.briefMs;
      const state = end === null ? `is ${resource === 'disk' && isFull ? 'full, ' : ''}at` : 'reached';
      return {
        ...(isContainer && { source: of }),
        role: isFull ? 'stopped' : 'pressure',
        memo: { peak },
        severity: isFull ? 'critical' : confirmed && !wasBrief ? 'warning' : 'info',
        worsenedAt: earlier?.worsenedAt ?? bad.find(({ percent }) => percent >= full)?.at,
        // Rounded up, so that 80.3 is never "80%, above 80%".
        summary: `${name} ${state} ${Math.ceil(level - 1e-6)}%${isContainer ? ' of its limit' : ''}, above ${limit}%`,
        evidence:
          resource === 'disk' ? [`mount: ${of}`] : isContainer ? [of] : nameCulprit(resource, consumers, last.at),
        recovery: endedBy ? `${name} is back at ${Math.floor(endedBy.percent)}%` : `${name} is no longer reported`,
      };
    },
  });
}

/** Untrusted: who used the most at `time`, and whether that is new. What grew comes before what was always large. */
export function nameCulprit(resource: 'cpu' | 'memory', history: ConsumerSample[], time: number): string[] {
  const recent = history.filter(({ at }) => at <= time && at >= time - GROWTH_MS);
  const [first, last] = [recent[0], recent.at(-1)];
  const useOf = (consumer?: Consumer): number => consumer?.[resource === 'cpu' ? 'cpuUsage' : 'memoryUsed'] ?? 0;
  const format = (use: number): string => (resource === 'cpu' ? `${Math.round(100 * use)}% CPU` : formatBytes(use));
  return (['processes', 'containers'] as const).flatMap((kind) =>
    (last?.[kind] ?? [])
      .map((consumer) => {
        const before = useOf(first?.[kind]?.find(({ name }) => name === consumer.name));
        return { name: consumer.name, use: useOf(consumer), before };
      })
      // The real user may be out of the forwarder's sight.
      .filter(({ use }) => use >= (resource === 'cpu' ? 0.05 : 1))
      .sort((a, b) => 2 * b.use - b.before - (2 * a.use - a.before))
      .slice(0, 1)
      .map(({ name, use, before }) => {
        const trend = use > 1.2 * before ? `grew from ${format(before)}` : 'steady';
        const change = first === last ? '' : `, ${before === 0 ? 'newly among the largest' : trend}`;
        return `${kind === 'processes' ? 'process' : 'container'} ${name}: ${format(use)}${change}`;
      }),
  );
}
