import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import picomatch from 'picomatch';
import { errorCode, UserError } from '../common/errors.js';
import { formatCount, plural, printable } from '../common/format.js';
import { sum } from '../common/numbers.js';
import { paint, type Style } from '../common/paint.js';
import type { MaskingConfig } from '../forwarder/config/config.js';
import { loadLogSettings } from '../forwarder/config/load.js';
import { detectFormat } from '../forwarder/records/detect-format.js';
import type { ReadWarning } from '../forwarder/records/notices.js';
import { readEvents } from '../forwarder/records/read-file.js';
import type { RecordSettings } from '../forwarder/records/settings.js';
import { describeGroup } from '../log-text/grouping/describe-group.js';
import { createMasker, MASK } from '../log-text/masking/masker.js';
import { isTimezone } from '../log-text/timezone.js';
import { LEVELS, type Level, type LogEvent } from '../protocol/wire.js';
import { printToStderr } from './output.js';

export interface PreviewOptions {
  json?: boolean;
  config?: string;
  timezone?: string;
}

const COLOURS: Record<Level, Style> = { TRACE: 'gray', DEBUG: 'gray', INFO: 'green', WARN: 'yellow', ERROR: 'red' };

function settingsFor(path: string, options: PreviewOptions): { settings: RecordSettings; masking?: MaskingConfig } {
  const { config, timezone } = options;
  if (timezone !== undefined && !isTimezone(timezone)) {
    throw new UserError(
      `--timezone "${timezone}" is not a time zone. Use a name such as Asia/Seoul, or an offset such as +09:00.`,
      2,
    );
  }
  if (config === undefined) return { settings: { timezone } };
  const { logs, masking } = loadLogSettings(config);
  const named = logs.find((log) => log.path === path || picomatch.isMatch(path, log.path, { dot: true }));
  // A copy or a rotation of the config's only log is surely meant to be read like it.
  const source = named ?? (logs.length === 1 ? logs[0] : undefined);
  if (!named)
    printToStderr(
      `No path in ${config} matches this file, so ${source ? `the settings of ${source.path}` : 'the defaults'} apply.`,
    );
  return { settings: { ...source, timezone: timezone ?? source?.timezone }, masking };
}

function asJson(event: LogEvent): string {
  const grouped = event.level === 'WARN' || event.level === 'ERROR';
  return JSON.stringify(grouped ? { ...event, group: describeGroup(event.message).fingerprint } : event);
}

function asText({ ts, level, message }: LogEvent): string {
  const text = printable(message).replaceAll(MASK, paint('inverse', MASK)).replaceAll('\n', '\n    ');
  return `${paint('dim', new Date(ts).toISOString())} ${paint(COLOURS[level], level.padEnd(5))} ${paint('dim', '|')} ${text}`;
}

async function print(lines: string[]): Promise<void> {
  if (lines.length > 0 && !process.stdout.write(`${lines.join('\n')}\n`)) await once(process.stdout, 'drain');
}

export async function previewCommand(file: string, options: PreviewOptions): Promise<void> {
  const path = resolve(file);
  const { settings, masking } = settingsFor(path, options);
  process.stdout.on('error', (error) => {
    // The reader, such as `head`, has seen enough.
    if (errorCode(error) !== 'EPIPE') throw error;
    process.exit(0);
  });
  // A pipe can be read only once.
  if (!options.json && existsSync(path) && statSync(path).isFile()) {
    await print([`${paint('bold', printable(file))}: ${await detectFormat(path, settings)}`, '']);
  }

  const counts: Record<Level, number> = { TRACE: 0, DEBUG: 0, INFO: 0, WARN: 0, ERROR: 0 };
  let masked = 0;
  const onNotice = ({ message }: ReadWarning): void => printToStderr(`${file}: ${message}.`);
  for await (const events of readEvents({ path, settings, masker: createMasker(masking), onNotice })) {
    await print(events.map(options.json ? asJson : asText));
    for (const { level, message } of events) {
      counts[level]++;
      masked += message.split(MASK).length - 1;
    }
  }
  if (options.json) return;
  const total = sum(Object.values(counts));
  const levels = LEVELS.filter((level) => counts[level] > 0).map((level) => `${formatCount(counts[level])} ${level}`);
  await print([
    '',
    `${plural(total, 'event')}${total > 0 ? ` (${levels.join(', ')})` : ''}, ${plural(masked, 'secret')} masked. Nothing was sent.`,
  ]);
}
