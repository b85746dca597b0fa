import { formatBytes, formatDuration } from '../../../common/format.js';
import { stepFor, toSeries } from '../../../common/series.js';
import { MINUTE_MS, type TimeRange } from '../../../common/time.js';
import { type ResourceHistory, readResources } from '../../diagnosis/state.js';
import { requireServer } from '../../http/known-server.js';
import { nameCulprit, resourceName } from '../../incidents/detectors/usage.js';
import { findGrowth, MIN_RISE } from '../../incidents/growth.js';
import { type ConsumerSample, readConsumers } from '../../store/evidence/usage.js';
import { readCaveats } from '../text/caveats.js';
import { withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { describeRange, shortTime, timeAndAge } from '../text/times.js';
import { amount, latestAmount } from '../text/wording.js';
import { parseRange, rangeArguments, serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const getMetrics: Tool = defineTool({
  name: 'get_metrics',
  title: 'Get CPU, RAM and disk',
  description:
    "Gives a server's CPU, memory (RAM) and disk use: now, average, peak, trend and time until full, with the host's, " +
    "the container's and the JVM's figures kept apart, and the processes and containers that use the most. Use it for capacity questions, or with a longer range " +
    '(since: "24h") to see a slow leak or a disk filling.',
  input: { serverName, ...rangeArguments },
  async answer(args, { context, now }) {
    const range = parseRange(args, now);
    const server = await requireServer(context, args.serverName);
    const resources = await readResources(context.store, server, range, 360);
    const consumers = await readConsumers(context.store, server.id, {
      since: Math.max(range.since, range.until - 30 * MINUTE_MS),
      until: range.until,
    });
    const shown = takeWithin(
      resources.map((history) => renderResource(history, range, now)),
      LIST_BUDGET - 4000,
    );
    return paragraphs(
      lines(`# CPU, RAM and disk of ${args.serverName}`, describeRange(range), await readCaveats(context, server)),
      resources.length === 0 && 'No data: no samples arrived for this range.',
      ...shown,
      renderConsumers(consumers, now),
      shown.length < resources.length &&
        `${resources.length - shown.length} more disks cut for size; the dashboard has all.`,
    );
  },
});

function renderConsumers(history: ConsumerSample[], now: number): string | undefined {
  const last = history.at(-1);
  if (!last) return undefined;
  const rows = (['processes', 'containers'] as const).flatMap((kind) =>
    (last[kind] ?? [])
      .toSorted((a, b) => b.memoryUsed - a.memoryUsed)
      .slice(0, 10)
      .map(({ name, cpuUsage, memoryUsed, memoryMax }) => {
        const cpu = cpuUsage === null ? '' : `${Math.round(100 * cpuUsage)}% CPU, `;
        const limit = memoryMax ? ` of its ${formatBytes(memoryMax)}` : '';
        return `${kind === 'processes' ? 'process' : 'container'} ${name}: ${cpu}${formatBytes(memoryUsed)}${limit}`;
      }),
  );
  const most = (['memory', 'cpu'] as const).flatMap((resource) =>
    nameCulprit(resource, history, last.at).map((line) => `${resource}, first: ${line}`),
  );
  return withEvidence(`Who uses the machine, at ${timeAndAge(last.at, now)}:`, [...most, ...rows], 150);
}

/** The growth that is under way, else the one that led up to the peak. */
function describeGrowth({ usage, steps }: ResourceHistory, now: number): string {
  const { unit, resource, peak, peakAt, latest } = usage;
  const points = steps.map(({ lastAt, value }) => ({ at: lastAt, value }));
  const minRise = unit === 'bytes' ? peak / 5 : MIN_RISE[resource];
  const ongoing = findGrowth(points, minRise);
  const growth =
    ongoing ??
    findGrowth(
      points.filter(({ at }) => at <= peakAt),
      minRise,
    );
  if (!growth) return 'no steady growth';
  const climb = `grew steadily from ${amount(growth.from, usage)} to ${amount(growth.to, usage)} in ${formatDuration(growth.until - growth.since)}`;
  if (!ongoing) return `${climb}, until ${shortTime(growth.until, now)}`;
  const fills = unit === 'percent' && resource !== 'cpu' && latest < 100;
  return fills ? `${climb}, full in about ${formatDuration((100 - latest) / growth.perMs)} at this rate` : climb;
}

function renderResource(history: ResourceHistory, range: TimeRange, now: number): string {
  const { usage } = history;
  const readings = history.steps.map(({ lastAt, value }) => ({ at: lastAt, value }));
  const { latestAt, average, peak, peakAt } = usage;
  const latest = now - latestAt > MINUTE_MS ? `at ${timeAndAge(latestAt, now)}` : 'now';
  const span = { since: readings[0]?.at ?? range.since, until: range.until };
  const { start, stepMs, values } = toSeries(
    span,
    stepFor(span, 12),
    readings.map(({ at, value }) => [at, value]),
  );
  const steps = values.map((value) => (value === null ? 'none' : amount(value, usage))).join(', ');
  const text = lines(
    `${resourceName(usage)}: ${latest} ${latestAmount(usage)}, average ${amount(average, usage)}, ` +
      `peak ${amount(peak, usage)} at ${shortTime(peakAt, now)}.`,
    `Trend: ${describeGrowth(history, now)}.`,
    values.length > 1 && `Average of each ${formatDuration(stepMs)} from ${shortTime(start, now)}: ${steps}.`,
  );
  return withEvidence(text, usage.resource === 'disk' ? [`mount: ${usage.of}`] : []);
}
