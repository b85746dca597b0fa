import { type Checkpoint, startingAt } from '../../../src/forwarder/records/checkpoint.js';
import { EventBatch } from '../../../src/forwarder/records/event-batch.js';
import type { ReadWarning } from '../../../src/forwarder/records/notices.js';
import { RecordPipeline } from '../../../src/forwarder/records/record-pipeline.js';
import type { RecordSettings } from '../../../src/forwarder/records/settings.js';
import { createMasker, type MaskingOptions } from '../../../src/log-text/masking/masker.js';
import type { LogEvent } from '../../../src/protocol/wire.js';

export const NOW = Date.parse('2026-03-10T12:00:00Z');

interface Options extends RecordSettings {
  path?: string;
  from?: Checkpoint;
  masking?: MaskingOptions;
  now?: () => number;
}

/** A pipeline in UTC with a stopped clock, and all that it has given so far. */
export function openStream({
  path = '/logs/app.log',
  from = startingAt(0),
  masking,
  now = () => NOW,
  ...settings
}: Options = {}) {
  const notices: ReadWarning[] = [];
  const batch = new EventBatch();
  const pipeline = new RecordPipeline({
    streamId: 'stream',
    path,
    settings: { timezone: 'UTC', ...settings },
    masker: createMasker(masking),
    from,
    now,
    onNotice: (notice) => notices.push(notice),
  });
  const events = (): LogEvent[] => JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(batch.body()));
  return {
    pipeline,
    batch,
    notices,
    events,
    messages: () => events().map((event) => event.message),
    push: (data: string | Buffer, fresh = false) => pipeline.push(Buffer.from(data), batch, fresh),
    quiet: () => pipeline.flushRecord(batch),
    end() {
      pipeline.flushAll(batch);
      return events();
    },
  };
}

export function eventsOf(data: string | Buffer, options?: Options) {
  const stream = openStream(options);
  stream.push(data);
  return stream.end();
}

export const messagesOf = (data: string | Buffer, options?: Options) =>
  eventsOf(data, options).map((event) => event.message);

export const dockerLine = (log: string, stream = 'stdout', time = '2026-03-09T08:15:30.123456789Z') =>
  `${JSON.stringify({ log, stream, time })}\n`;

export const criLine = (text: string, stream = 'stdout', tag = 'F', time = '2026-03-09T08:15:30.123456789Z') =>
  `${time} ${stream} ${tag} ${text}\n`;
