import { brotliCompressSync, constants } from 'node:zlib';
import type { EventsTable } from '../schema.js';
import {
  COLUMNS,
  type Columns,
  createColumns,
  lengthAt,
  lengthDigits,
  type Names,
  OFFSET_DIGITS,
  prefixOf,
  writeVarints,
} from './block-format.js';
import { buildFilter } from './filter.js';
import type { BlocksTable, SourceCount } from './tables.js';

export type PackedBlock = Omit<BlocksTable, 'id' | 'storedBytes'>;

/** Quality 1 takes 7% more room and unpacks more slowly. Quality 4 saves 3%, in half as much time again. */
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 19 };

/** Where a block is laid out before it is compressed. */
let scratch = Buffer.allocUnsafeSlow(0);

/** Keeps what it holds. */
function scratchOf(length: number): Buffer {
  if (scratch.length < length) scratch = Buffer.concat([scratch], length);
  return scratch;
}

/** Numbers the distinct values that it is given. */
class Dictionary<T> {
  readonly values: T[] = [];
  readonly #indexes = new Map<T, number>();
  #last = -1;

  indexOf(value: T): number {
    if (this.#last >= 0 && this.values[this.#last] === value) return this.#last;
    if (!this.#indexes.has(value)) this.#indexes.set(value, this.values.push(value) - 1);
    this.#last = this.#indexes.get(value) as number;
    return this.#last;
  }
}

/** `events` are of one server, in order of `seq`. */
export function packBlock(events: EventsTable[]): PackedBlock {
  const first = events[0] as EventsTable;
  const columns = createColumns(events.length);
  const sources = new Dictionary<string | null>();
  const groups = new Dictionary<string | null>();
  const counts: SourceCount[][] = [];
  const extent = { firstAt: Infinity, lastAt: -Infinity, firstReceivedAt: Infinity, lastReceivedAt: -Infinity };
  let before = { ...first, seq: 0, ts: 0, at: 0, receivedAt: 0 };
  for (const [index, event] of events.entries()) {
    const source = sources.indexOf(event.source);
    columns.seq[index] = event.seq - before.seq;
    columns.ts[index] = event.ts - before.ts;
    columns.shift[index] = event.at - event.ts - (before.at - before.ts);
    columns.receivedAt[index] = event.receivedAt - before.receivedAt;
    columns.severity[index] = event.severity;
    columns.source[index] = source;
    columns.group[index] = groups.indexOf(event.fingerprint);
    counts[source] ??= [];
    const bySeverity = counts[source];
    bySeverity[event.severity] ??= [event.source, event.severity, 0];
    (bySeverity[event.severity] as SourceCount)[2]++;
    extent.firstAt = Math.min(extent.firstAt, event.at);
    extent.lastAt = Math.max(extent.lastAt, event.at);
    extent.firstReceivedAt = Math.min(extent.firstReceivedAt, event.receivedAt);
    extent.lastReceivedAt = Math.max(extent.lastReceivedAt, event.receivedAt);
    before = event;
  }

  const starts = new Int32Array(events.length + 1);
  let bytes = scratchOf(events.reduce((room, { message }) => room + 3 * message.length + 1, 0));
  let textBytes = 0;
  events.forEach(({ message }, index) => {
    textBytes += bytes.write(message, textBytes);
    bytes[textBytes++] = 0;
    starts[index + 1] = textBytes;
  });
  const ids = packIds(events, starts, columns);
  const json = JSON.stringify({
    count: events.length,
    sources: sources.values,
    groups: groups.values,
    ...ids,
  } satisfies Names);
  bytes = scratchOf(textBytes + 3 * json.length + 8 * COLUMNS.length * events.length);
  // With its groups, so that a search for one of them can skip blocks too.
  const filter = buildFilter(bytes.subarray(0, textBytes + bytes.write(groups.values.join(' '), textBytes)));
  const numbersAt = textBytes + bytes.write(`${json}\0`, textBytes);
  const end = COLUMNS.reduce((at, name) => writeVarints(columns[name], bytes, at), numbersAt);
  const compressed = brotliCompressSync(bytes.subarray(0, end), { params: BROTLI, chunkSize: 128 * 1024 });
  return {
    serverId: first.serverId,
    firstSeq: first.seq,
    lastSeq: before.seq,
    ...extent,
    textBytes,
    counts: JSON.stringify(counts.flat()),
    filter,
    data: Buffer.concat([prefixOf(compressed), compressed]),
  };
}

/** As text, a forwarder's ids would add a fifth to a block. */
function packIds(events: EventsTable[], starts: Int32Array, columns: Columns): Pick<Names, 'streams' | 'otherIds'> {
  const streams = new Dictionary<string>();
  const otherIds: (string | null)[] = [];
  const ends: number[] = [];
  let stream = '';
  for (const [index, { eventId }] of events.entries()) {
    const id = eventId ?? '';
    let dash = id.length - 1;
    while (dash >= 0 && id[dash] !== '-') dash--;
    const offsetAt = dash - OFFSET_DIGITS;
    const offset = readHex(id, offsetAt, dash);
    const length = readHex(id, dash + 1, id.length);
    if (offset < 0 || length < 0 || lengthDigits(length) !== id.length - dash - 1) {
      columns.idName[index] = -1;
      otherIds.push(eventId);
      continue;
    }
    if (stream.length !== offsetAt || !id.startsWith(stream)) stream = id.slice(0, offsetAt);
    const name = streams.indexOf(stream);
    columns.idName[index] = name;
    columns.idGap[index] = offset - (ends[name] ?? 0);
    columns.idLength[index] = length - lengthAt(starts, index);
    ends[name] = offset + length;
  }
  return { streams: streams.values, otherIds };
}

/** -1 unless every character is a small hex digit. */
function readHex(text: string, start: number, end: number): number {
  if (start < 0 || start === end) return -1;
  let value = 0;
  for (let at = start; at < end; at++) {
    const code = text.charCodeAt(at);
    if (code >= 48 && code <= 57) value = value * 16 + code - 48;
    else if (code >= 97 && code <= 102) value = value * 16 + code - 87;
    else return -1;
  }
  return value;
}
