import { groupBy } from '../../common/group-by.js';
import { MINUTE_MS } from '../../common/time.js';
import { createMasker } from '../../log-text/masking/masker.js';
import type { Syntax } from '../../log-text/read-line.js';
import { formatOffset, zoneOf } from '../../log-text/timezone.js';
import type { Fragment } from './container-lines.js';
import { defaultLevelOf } from './event-writer.js';
import { readEvents } from './read-file.js';
import type { OpenRecord } from './record-boundaries.js';
import type { RecordSettings } from './settings.js';

const SAMPLE_BYTES = 256 * 1024;
const SYNTAX_NAMES: Record<Syntax, string> = {
  text: 'text',
  access: 'access log',
  json: 'JSON lines',
  logfmt: 'logfmt',
};
const WRAPPER_NAMES = { docker: " in Docker's json-file", cri: ' in a CRI file' };

function commonest(names: string[]): string | undefined {
  return [...groupBy(names, (name) => name)].sort((a, b) => b[1].length - a[1].length)[0]?.[0];
}

function describeTime({ reading, receivedAt }: OpenRecord, { timezone }: RecordSettings): string {
  if (!reading.stamp) return `no times (using the ${receivedAt ? "container runtime's" : 'time of reading'})`;
  const { minute } = reading.stamp;
  if (!minute || minute.offset !== undefined || minute.region) return 'times with a zone';
  if (receivedAt && !timezone) return "times without a zone (taking it from the container runtime's)";
  const now = Date.now();
  return `times without a zone (read as ${timezone ?? `this host's, now UTC${formatOffset((now - zoneOf()(now)) / MINUTE_MS)}`})`;
}

/** One line on how the beginning of a file is read, such as "JSON lines, times with a zone, levels found". */
export async function detectFormat(path: string, settings: RecordSettings): Promise<string> {
  const syntaxes: string[] = [];
  const times: string[] = [];
  let levelled = 0;
  const onRecord = (record: OpenRecord, wrapper: Fragment['wrapper'] | undefined): void => {
    syntaxes.push(SYNTAX_NAMES[record.reading.syntax] + (wrapper ? WRAPPER_NAMES[wrapper] : ''));
    times.push(describeTime(record, settings));
    if (record.level) levelled++;
  };
  for await (const _events of readEvents({ path, settings, masker: createMasker(), onRecord }, SAMPLE_BYTES));
  if (syntaxes.length === 0) return 'empty so far';
  const fallback = defaultLevelOf(path, settings);
  const levels =
    levelled === syntaxes.length
      ? 'levels found'
      : levelled > 0
        ? `some levels (else ${fallback})`
        : `no levels (using ${fallback})`;
  return `${commonest(syntaxes)}, ${commonest(times)}, ${levels}`;
}
