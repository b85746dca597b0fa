import { createReadStream } from 'node:fs';
import { pipeline as connect, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { describeFileError, UserError } from '../../common/errors.js';
import type { LogEvent } from '../../protocol/wire.js';
import { startingAt } from './checkpoint.js';
import { EventBatch } from './event-batch.js';
import type { ReadWarning } from './notices.js';
import { type PipelineOptions, RecordPipeline } from './record-pipeline.js';

function open(path: string): Readable {
  const file = createReadStream(path);
  // An error of the file reaches the reader through the gunzip stream.
  return path.endsWith('.gz') ? connect(file, createGunzip(), () => {}) : file;
}

/** Runs the daemon's pipeline over a file once, from its start to its end or to about `mostBytes`. */
export async function* readEvents(
  options: Omit<PipelineOptions, 'streamId' | 'from'>,
  mostBytes = Infinity,
): AsyncGenerator<LogEvent[]> {
  const onNotice = (notice: ReadWarning): void => {
    if (notice.kind === 'refused') throw new Error(notice.message);
    options.onNotice?.(notice);
  };
  const pipeline = new RecordPipeline({ ...options, streamId: 'preview', from: startingAt(0), onNotice });
  const batch = new EventBatch();
  const take = (): LogEvent[] => {
    const events = JSON.parse(batch.body().toString());
    batch.clear();
    return events;
  };
  try {
    for await (const chunk of open(options.path)) {
      pipeline.push(chunk, batch);
      yield take();
      if (pipeline.position >= mostBytes) break;
    }
    pipeline.flushAll(batch);
  } catch (error) {
    throw new UserError(`Cannot read ${options.path}: ${describeFileError(error)}.`);
  }
  yield take();
}
