import type { AlertStatus } from '../backend/alerts/status.js';
import type { Thresholds } from '../backend/incidents/thresholds.js';
import { UserError } from '../common/errors.js';
import { formatDuration, plural } from '../common/format.js';
import { parseDuration } from '../common/units.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine } from './output.js';

const THRESHOLD_OF_OPTION = {
  cpu: 'cpuPercent',
  memory: 'memoryPercent',
  disk: 'diskPercent',
  samples: 'samples',
  healthFailures: 'healthFailures',
  silence: 'silenceSeconds',
} as const satisfies Record<string, keyof Thresholds>;

type ThresholdOption = keyof typeof THRESHOLD_OF_OPTION;

export function showAlertsCommand(server: string, options: ClientOptions): Promise<void> {
  return call(options, 'GET', server, '');
}

export function setAlertsCommand(
  server: string,
  options: ClientOptions & Partial<Record<ThresholdOption, string>>,
): Promise<void> {
  const changes = (Object.keys(THRESHOLD_OF_OPTION) as ThresholdOption[]).flatMap((option) => {
    const text = options[option];
    return text === undefined ? [] : [[THRESHOLD_OF_OPTION[option], parseThreshold(option, text.trim())]];
  });
  if (changes.length === 0) throw new UserError(`Name a threshold, as in: alerts set ${server} --cpu 90`, 2);
  return call(options, 'PATCH', server, '/thresholds', Object.fromEntries(changes));
}

export function muteCommand(server: string, target: string, options: ClientOptions & { for?: string }): Promise<void> {
  const forMs = options.for === undefined ? undefined : requireDuration('--for', options.for);
  return call(options, 'PUT', server, `/mutes/${encodeURIComponent(target)}`, { forMs });
}

export function unmuteCommand(server: string, target: string, options: ClientOptions): Promise<void> {
  return call(options, 'DELETE', server, `/mutes/${encodeURIComponent(target)}`);
}

function parseThreshold(option: ThresholdOption, text: string): number | null {
  if (text.toLowerCase() === 'default') return null;
  if (option === 'silence') return requireDuration('--silence', text) / 1000;
  if (/^\d+(?:\.\d+)? ?%?$/.test(text)) return Number.parseFloat(text);
  throw new UserError(`"${text}" is not a threshold. Give a number, or "default".`, 2);
}

function requireDuration(flag: string, text: string): number {
  const duration = parseDuration(text);
  if (duration === undefined) throw new UserError(`${flag} takes a time with its unit, such as 90s, 5m or 2h.`, 2);
  return Math.round(duration);
}

async function call(
  options: ClientOptions,
  method: string,
  server: string,
  path: string,
  body?: unknown,
): Promise<void> {
  const route = `/api/servers/${encodeURIComponent(server)}/alerts${path}`;
  printLine(describeStatus(await callBackend<AlertStatus>(options, method, route, body)));
}

function describeStatus({ serverName, problem, waiting, thresholds, open, muted }: AlertStatus): string {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [`${title}: none`] : [`${title}:`, ...lines.map((line) => `  ${line.trimEnd()}`)];
  const inARow = `for ${plural(thresholds.samples, 'sample')}`;
  return [
    problem ? `${serverName}: ${problem}` : `${serverName}: alerts are being delivered.`,
    ...(waiting > 0 ? [`${plural(waiting, 'alert')} waiting to be sent.`] : []),
    ...section('Thresholds', [
      `CPU above ${thresholds.cpuPercent}% ${inARow}`,
      `memory above ${thresholds.memoryPercent}% ${inARow}`,
      `a disk above ${thresholds.diskPercent}%`,
      `${plural(thresholds.healthFailures, 'failed health check')} in a row`,
      `forwarder silent for ${formatDuration(thresholds.silenceSeconds * 1000)}`,
    ]),
    ...section(
      'Open alerts',
      open.map(
        ({ id, subject, summary, title, since }) =>
          `${title === null ? id : subject}  ${summary}, since ${new Date(since).toISOString()}  ${title ?? subject}`,
      ),
    ),
    ...section(
      'Muted',
      muted.map(
        ({ group, title, until }) =>
          `${group}${until ? ` until ${new Date(until).toISOString()}` : ''}  ${title ?? ''}`,
      ),
    ),
  ].join('\n');
}
