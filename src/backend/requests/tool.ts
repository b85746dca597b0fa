import { z } from 'zod';
import { formatCount, plural } from '../../common/format.js';
import type { Series } from '../../common/series.js';
import { routeOf } from '../../log-text/request-route.js';
import { requireServer } from '../http/known-server.js';
import { readCaveats } from '../mcp/text/caveats.js';
import { oneLine, UNTRUSTED_NOTICE, untrusted } from '../mcp/text/fence.js';
import { lines, paragraphs, takeWithin } from '../mcp/text/layout.js';
import { describeRange, shortTime } from '../mcp/text/times.js';
import { parseRange, rangeArguments, serverName } from '../mcp/tools/arguments.js';
import { defineTool, type Tool } from '../mcp/tools/tool.js';
import { requestReport } from './report.js';
import type { ComparedFigures, Figures, RouteFigures, SourceFigures } from './types.js';
import { formatLatency, formatShare, routeLabel } from './wording.js';

const MAX_SOURCES = 8;
const ROUTES_BUDGET = 7000;
const MAX_STEPS = 12;

export const getRequests: Tool = defineTool({
  name: 'get_requests',
  title: 'Get requests by route',
  description:
    "Gives a server's HTTP requests by route, from its access logs: traffic, 5xx, 4xx, median and p95, each against its " +
    'usual, with the most affected routes first. Use it to see what users see: which routes fail or are slow, and since when.',
  input: {
    serverName,
    ...rangeArguments,
    route: z
      .string()
      .trim()
      .max(500)
      .optional()
      .describe('Only routes that contain this, such as /orders or POST /orders/17, each with its course over time'),
  },
  async answer(args, { context, now }) {
    const range = parseRange(args, now);
    const server = await requireServer(context, args.serverName);
    const report = await requestReport(context.store, server.id, range);
    const head = lines(`# Requests of ${args.serverName}`, describeRange(range), await readCaveats(context, server));
    if (report.sources.length === 0) {
      return paragraphs(
        head,
        'No request was logged in this range. Requests are read from access logs: list one under `logs:` in forwarder.yml.',
      );
    }
    const routes = report.routes.filter((route) => !args.route || matches(route, args.route));
    const sources = report.sources.slice(0, MAX_SOURCES);
    const numberOf = (source: string): number => report.sources.findIndex((other) => other.source === source) + 1;
    const shown = takeWithin(
      routes.map((route) =>
        lines(
          `${oneLine(routeLabel(route), 120)} [log ${numberOf(route.source)}]: ${describe(route, now)}`,
          args.route && `  p95 ${course(route.series.p95Ms, formatLatency, now)}`,
          args.route && `  requests a minute ${course(route.series.requests, formatCount, now)}`,
        ),
      ),
      ROUTES_BUDGET,
    );
    const search = routes[0]?.search;
    const untimed = sources.find(({ durationAdvice }) => durationAdvice);
    return paragraphs(
      head,
      lines(
        sources.length > 1 ? 'By log. A proxy and its app log the same requests, so do not add logs up.' : 'In all:',
        untrusted(sources.map((source, index) => describeSource(source, index + 1, now)).join('\n')),
        report.sources.length > MAX_SOURCES &&
          `${plural(report.sources.length - MAX_SOURCES, 'quieter log')} cut for size.`,
        untimed &&
          `Log ${numberOf(untimed.source)} has no durations, so slowness cannot be seen in it. ${untimed.durationAdvice}.`,
      ),
      shown.length === 0
        ? `No ${args.route ? 'such route had requests' : 'requests'} in this range.`
        : lines(
            'By route, the most affected first:',
            untrusted(shown.join('\n')),
            shown.length < routes.length &&
              `${plural(routes.length - shown.length, 'more route')} cut for size; ask with route.`,
          ),
      search &&
        lines(
          "These arguments of search_logs find the first route's lines:",
          untrusted(JSON.stringify({ serverName: args.serverName, source: search.source, pattern: search.pattern })),
        ),
      UNTRUSTED_NOTICE,
    );
  },
});

function matches(route: RouteFigures, wanted: string): boolean {
  const label = routeLabel(route).toLowerCase();
  return [wanted, wanted.replace(/(?:https?:\/)?\/.*/, routeOf)].some((text) => label.includes(text.toLowerCase()));
}

function describeSource(figures: SourceFigures, number: number, now: number): string {
  const { source, usualRange } = figures;
  const usual = usualRange && `; usual is ${shortTime(usualRange.since, now)} to ${shortTime(usualRange.until, now)}`;
  return `log ${number}, ${oneLine(source || 'unnamed', 120)}: ${describe(figures, now)}${usual ?? ''}`;
}

function describe(figures: ComparedFigures, now: number): string {
  const { count, status4xx, status5xx, p95Ms, usual, slowest } = figures;
  const compared = (show: (of: Figures) => string | null): string => {
    const before = usual && show(usual);
    return `${show(figures)}${before ? ` (usual ${before})` : ''}`;
  };
  const latency = (ms: number | null): string | null => (ms === null ? null : formatLatency(ms));
  const standsOut = slowest && slowest.p95Ms > 2 * Math.min(p95Ms ?? 0, usual?.p95Ms ?? Infinity) + 20;
  return [
    plural(count, 'request'),
    compared(({ perMinute }) => `${perMinute < 10 ? perMinute : formatCount(perMinute)}/min`),
    `5xx ${formatCount(status5xx)} = ${compared((of) => formatShare(of.status5xx, of.count))}`,
    `4xx ${formatCount(status4xx)} = ${compared((of) => formatShare(of.status4xx, of.count))}`,
    p95Ms !== null && `median ${compared((of) => latency(of.p50Ms))}, p95 ${compared((of) => latency(of.p95Ms))}`,
    standsOut && `worst p95 ${formatLatency(slowest.p95Ms)} at ${shortTime(slowest.at, now)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** The highest value in each of about a dozen stretches, from the first that has one. */
function course({ start, stepMs, values }: Series, format: (value: number) => string, now: number): string {
  const first = values.findIndex((value) => value !== null);
  if (first < 0) return 'is not logged';
  const size = Math.ceil((values.length - first) / MAX_STEPS);
  const peaks: string[] = [];
  for (let at = first; at < values.length; at += size) {
    const known = values.slice(at, at + size).filter((value) => value !== null);
    peaks.push(known.length > 0 ? format(Math.max(...known)) : 'none');
  }
  return `at most, each ${(size * stepMs) / 60_000} min from ${shortTime(start + first * stepMs, now)}: ${peaks.join(', ')}`;
}
