// A block's `data` is one byte for its format, the CRC-32 of the rest, then these parts under Brotli:
//   the messages, each followed by NUL, which no stored text holds
//   JSON of `Names`, and NUL
//   a column of numbers for each of `COLUMNS`, as signed varints
import { brotliCompressSync, brotliDecompressSync, constants, crc32 } from 'node:zlib';
import type { EventsTable } from '../schema.js';
import { buildFilter } from './filter.js';
import type { BlocksTable, SourceCount } from './tables.js';

/** An event as it is read back, from a row or from a block. */
export type StoredEvent = Omit<EventsTable, 'eventId'>;

export type PackedBlock = Omit<BlocksTable, 'id' | 'storedBytes'>;

const FORMAT = 1;
/** The format and the checksum. Brotli has none, and can unpack a zeroed page into wrong text. */
const PREFIX_BYTES = 5;

/** Quality 1 takes 7% more room and unpacks more slowly. Quality 4 saves 3%, in half as much time again. */
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 19 };

/**
 * `seq`, `ts`, `receivedAt` and `shift`, which is `at - ts`, are stored as the change from the event before.
 * A forwarder's id is `idName`, an offset and a length. `idGap` is the offset less the end of the stream's last record,
 * and `idLength` the length less that of the message with its NUL. Both are mostly 0.
 * Any other id has an `idName` of -1, and is the next of `otherIds`.
 */
const COLUMNS = [
  'seq',
  'ts',
  'shift',
  'receivedAt',
  'severity',
  'source',
  'group',
  'idName',
  'idGap',
  'idLength',
] as const;
type Columns = Record<(typeof COLUMNS)[number], Float64Array>;

interface Names {
  count: number;
  sources: (string | null)[];
  groups: (string | null)[];
  streams: string[];
  otherIds: (string | null)[];
}

const OFFSET_DIGITS = 12;

/** Where a block is laid out before it is compressed. */
let scratch = Buffer.allocUnsafeSlow(0);

/** Keeps what it holds. */
function scratchOf(length: number): Buffer {
  if (scratch.length < length) scratch = Buffer.concat([scratch], length);
  return scratch;
}

export class DamagedBlockError extends Error {}

function createColumns(count: number): Columns {
  const all = new Float64Array(count * COLUMNS.length);
  const entries = COLUMNS.map((name, index) => [name, all.subarray(index * count, (index + 1) * count)]);
  return Object.fromEntries(entries);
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

function prefixOf(compressed: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES, FORMAT);
  prefix.writeUInt32BE(crc32(compressed), 1);
  return prefix;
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

const lengthAt = (starts: Int32Array, index: number): number =>
  (starts[index + 1] as number) - (starts[index] as number);

/** A forwarder writes a length as whole bytes. */
const lengthDigits = (length: number): number => 2 * ((39 - Math.clz32(length | 1)) >> 3);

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

function accumulate(changes: Float64Array): void {
  for (let index = 1; index < changes.length; index++) (changes[index] as number) += changes[index - 1] as number;
}

/** An unpacked block. A search often finds nothing in its text, so all else is decoded only when it is asked for. */
export class Block {
  /** The messages as byte text, each followed by NUL. */
  readonly text: string;
  readonly #serverId: number;
  readonly #bytes: Buffer;
  #decoded: { names: Names; columns: Columns; starts: Int32Array } | undefined;

  constructor({ serverId, textBytes, data }: Pick<BlocksTable, 'serverId' | 'textBytes' | 'data'>) {
    const compressed = data.subarray(PREFIX_BYTES);
    if (!prefixOf(compressed).equals(data.subarray(0, PREFIX_BYTES)))
      throw new DamagedBlockError('A block is damaged.');
    this.#serverId = serverId;
    this.#bytes = brotliDecompressSync(compressed, { chunkSize: textBytes + 32 * 1024 });
    this.text = this.#bytes.toString('latin1', 0, textBytes);
  }

  #decode(): { names: Names; columns: Columns; starts: Int32Array } {
    if (this.#decoded) return this.#decoded;
    const { text } = this;
    const namesEnd = this.#bytes.indexOf(0, text.length);
    const names: Names = JSON.parse(this.#bytes.toString('utf8', text.length, namesEnd));
    const columns = createColumns(names.count);
    COLUMNS.reduce((at, name) => readVarints(columns[name], this.#bytes, at), namesEnd + 1);
    for (const name of ['seq', 'ts', 'shift', 'receivedAt'] as const) accumulate(columns[name]);
    const starts = new Int32Array(names.count + 1);
    for (let index = 0; index < names.count; index++) starts[index + 1] = text.indexOf('\0', starts[index]) + 1;
    this.#decoded = { names, columns, starts };
    return this.#decoded;
  }

  /** Where each message starts in `text`, and then its length. */
  get starts(): Int32Array {
    return this.#decode().starts;
  }

  /** All of an event but its message. */
  head(index: number): Omit<StoredEvent, 'message'> {
    const { names, columns } = this.#decode();
    const { seq, ts, shift, receivedAt, severity, source, group } = columns;
    return {
      serverId: this.#serverId,
      seq: seq[index] as number,
      ts: ts[index] as number,
      at: (ts[index] as number) + (shift[index] as number),
      receivedAt: receivedAt[index] as number,
      severity: severity[index] as number,
      fingerprint: names.groups[group[index] as number] ?? null,
      source: names.sources[source[index] as number] ?? null,
    };
  }

  message(index: number): string {
    return this.#bytes.toString('utf8', this.starts[index], (this.starts[index + 1] as number) - 1);
  }

  event(index: number): StoredEvent {
    return { ...this.head(index), message: this.message(index) };
  }

  /** -1 if it is not here. */
  indexOf(seq: number): number {
    return this.#decode().columns.seq.indexOf(seq);
  }

  eventIds(): (string | null)[] {
    const { names, columns, starts } = this.#decode();
    const { idName, idGap, idLength } = columns;
    const { streams, otherIds } = names;
    const ends: number[] = [];
    let others = 0;
    return Array.from(idName, (name, index) => {
      if (name < 0) return otherIds[others++] ?? null;
      const offset = (ends[name] ?? 0) + (idGap[index] as number);
      const length = (idLength[index] as number) + lengthAt(starts, index);
      ends[name] = offset + length;
      return `${streams[name]}${toHex(offset, OFFSET_DIGITS)}-${toHex(length, lengthDigits(length))}`;
    });
  }
}

const toHex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');

// Signed whole numbers at seven bits a byte, with the sign in the lowest. Each function returns where it stopped.

/** Times need more than the 32 bits that shifts work on. */
function writeVarints(values: Float64Array, bytes: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    let rest = value < 0 ? -2 * value - 1 : 2 * value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[at++] = (rest & 127) | 128;
    bytes[at++] = rest;
  }
  return at;
}

function readVarints(values: Float64Array, bytes: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < values.length; index++) {
    let byte = bytes[at++] as number;
    const isNegative = (byte & 1) === 1;
    let size = (byte & 127) >> 1;
    for (let scale = 64; byte >= 128; scale *= 128) {
      byte = bytes[at++] as number;
      size += (byte & 127) * scale;
    }
    values[index] = isNegative ? -size - 1 : size;
  }
  return at;
}
