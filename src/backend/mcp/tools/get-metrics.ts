import { formatDuration } from '../../../common/format.js';
import { stepFor, toSeries } from '../../diagnosis/grid.js';
import { findPatient } from '../../diagnosis/patient.js';
import { type ResourceHistory, readResources } from '../../diagnosis/resources.js';
import { SILENCE_MS } from '../../diagnosis/thresholds.js';
import type { TimeRange } from '../../diagnosis/types.js';
import { amount, describeGrowth, latestAmount, resourceName } from '../../diagnosis/wording.js';
import { LIST_BUDGET, takeWithin } from '../text/budget.js';
import { caveats } from '../text/caveats.js';
import { withEvidence } from '../text/fence.js';
import { lines, paragraphs } from '../text/layout.js';
import { describeRange, shortTime, timeAndAge } from '../text/times.js';
import { parseRange, rangeArguments, serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const getMetrics: Tool = defineTool({
  name: 'get_metrics',
  title: 'Get CPU, RAM and disk',
  description:
    "Gives a server's CPU, memory (RAM) and disk use: now, average, peak, trend and time until full, with the host's, " +
    "the container's and the JVM's figures kept apart. Use it for capacity questions, or with a longer range " +
    '(since: "24h") to see a slow leak or a disk filling.',
  input: { serverName, ...rangeArguments },
  async answer(args, { context, now }) {
    const range = parseRange(args, now);
    const patient = await findPatient(context, args.serverName);
    const resources = await readResources(patient, range);
    const shown = takeWithin(
      resources.map((history) => renderResource(history, range, now)),
      LIST_BUDGET,
    );
    return paragraphs(
      lines(`# CPU, RAM and disk of ${args.serverName}`, describeRange(range), caveats(patient)),
      resources.length === 0 && 'No data: no samples arrived for this range.',
      ...shown,
      shown.length < resources.length &&
        `${resources.length - shown.length} more disks cut for size; the dashboard has all.`,
    );
  },
});

function renderResource({ usage, readings, growth }: ResourceHistory, range: TimeRange, now: number): string {
  const { latestAt, average, peak, peakAt } = usage;
  const latest = now - latestAt > SILENCE_MS ? `at ${timeAndAge(latestAt, now)}` : 'now';
  const span = { since: readings[0]?.at ?? range.since, until: range.until };
  const { start, stepMs, values } = toSeries(
    span,
    stepFor(span, 12),
    readings.map(({ at, value }) => [at, value]),
  );
  const steps = values.map((value) => (value === null ? 'none' : amount(value, usage))).join(', ');
  const ending = growth?.after ? `, until ${shortTime(growth.until, now)}` : '';
  const text = lines(
    `${resourceName(usage)}: ${latest} ${latestAmount(usage)}, average ${amount(average, usage)}, ` +
      `peak ${amount(peak, usage)} at ${shortTime(peakAt, now)}.`,
    `Trend: ${describeGrowth(usage) ?? 'no steady growth'}${ending}.`,
    values.length > 1 && `Average of each ${formatDuration(stepMs)} from ${shortTime(start, now)}: ${steps}.`,
  );
  return withEvidence(text, usage.resource === 'disk' ? [`mount: ${usage.of}`] : []);
}
