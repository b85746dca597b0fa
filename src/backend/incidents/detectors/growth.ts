import { formatDuration } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { floorTo, MINUTE_MS } from '../../../common/time.js';
import { type ConsumerSample, readConsumers, readUsageSteps, type UsageStep } from '../../store/evidence/usage.js';
import type { Detector } from '../detector.js';
import { findGrowth, type Growth, MIN_RISE, type TimedValue } from '../growth.js';
import { RULES } from '../rules.js';
import { findIncidents, withStored } from '../spells.js';
import { nameCulprit, resourceName } from './usage.js';

const { soonMs, historyMs, stepMs } = RULES.growth;

/** Makes a forecast at the end of each step, from the steps before it. */
export const growth: Detector<{ steps: UsageStep[]; consumers: ConsumerSample[] }> = {
  kinds: ['growth'],
  topics: ['usage-history'],

  async read(store, { server, since, until }) {
    // A sweep may hold no end of a step.
    if (floorTo(until, stepMs) < since) return { steps: [], consumers: [] };
    const range = { since: floorTo(since - historyMs, stepMs), until: floorTo(until, stepMs) - 1 };
    const steps = await readUsageSteps(store, server.id, range, stepMs);
    return {
      steps: steps.filter(({ resource, unit }) => resource !== 'cpu' && unit === 'percent'),
      consumers: await readConsumers(store, server.id, { since: since - 30 * MINUTE_MS, until }),
    };
  },

  detect({ steps, consumers }, window) {
    const bySubject = groupBy(steps, ({ resource, of }) => `${resource} ${of}`);
    return withStored(bySubject.keys(), window, 'growth').flatMap((subject) => {
      const own = bySubject.get(subject) ?? [];
      const points = own.map(({ start, value }) => ({ at: start + stepMs, value }));
      const forecasts = own.flatMap((step, index) => {
        const at = step.start + stepMs;
        if (at < window.since) return [];
        const history = points.slice(Math.max(0, index - historyMs / stepMs + 1), index + 1);
        return { at, step, growth: forecast(step, history, window.thresholds[`${step.resource}Percent`]) };
      });
      return findIncidents(forecasts, window, {
        kind: 'growth',
        subject,
        staleMs: 15 * MINUTE_MS,
        isBad: ({ growth }) => growth !== undefined,
        neededToEnd: ({ step }) => (step.value < 50 ? 1 : 3),
        describe({ at, step, growth }, { end }) {
          const { from, to, since, until, perMs } = growth as Growth;
          const climb = `from ${Math.round(from)}% to ${Math.round(to)}% in ${formatDuration(until - since)}`;
          const fullIn = `, full in about ${formatDuration(Math.max(MINUTE_MS, (100 - to) / perMs))} at this rate`;
          return {
            // A leak that has got this far explains whatever fails next.
            ...(step.resource === 'memory' && to >= 90 ? { role: 'stopped', worsenedAt: at } : { role: 'pressure' }),
            severity: 'warning',
            dueAt: Infinity,
            recovery: `${resourceName(step)} has stopped growing`,
            summary: `${resourceName(step)} grew steadily ${climb}${end === null ? fullIn : ''}`,
            evidence: step.resource === 'disk' ? [`mount: ${step.of}`] : nameCulprit('memory', consumers, at),
          };
        },
      });
    });
  },
};

/** The growth that is under way, if it needs attention now. A threshold of 100 turns the forecast off. */
function forecast({ resource, of, value }: UsageStep, points: TimedValue[], threshold: number): Growth | undefined {
  if (resource === 'cpu' || value < 50 || threshold >= 100) return undefined;
  const growth = findGrowth(points, MIN_RISE[resource]);
  if (!growth || (100 - value) / growth.perMs > soonMs[resource]) return undefined;
  // It has been about as high before, and came down by itself.
  if (points.some(({ at, value: earlier }) => at < growth.since && earlier >= growth.to - 3)) return undefined;
  // An app that has just started grows quickly too, and a heap does until it is collected.
  const isHeap = resource === 'memory' && of === 'jvm';
  const isLong = growth.until - growth.since >= 30 * MINUTE_MS;
  return (isHeap ? isLong && value > threshold : isLong || value >= 70) ? growth : undefined;
}
