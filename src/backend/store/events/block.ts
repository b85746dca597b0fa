// A block's `data` is one byte for its format, the CRC-32 of the rest, then these parts under Brotli:
//   the lengths of the next two parts, as 32-bit little-endian numbers
//   JSON of `Names`
//   a column of numbers for each of `COLUMNS`, as signed varints
//   the messages with NUL between them, which no stored text holds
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
const HEADER_BYTES = 8;

/** Quality 1 takes 7% more room and unpacks more slowly. Quality 4 saves 3%, in half as much time again. */
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 19 };

/**
 * `seq`, `ts`, `receivedAt` and `shift`, which is `at - ts`, are stored as the change from the event before.
 * A forwarder's id is `idName`, then an offset and `idLength`; `idGap` is the offset less the end of the stream's last.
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
  let room = 0;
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
    room += 3 * event.message.length + 1;
    before = event;
  }
  const names: Names = {
    count: events.length,
    sources: sources.values,
    groups: groups.values,
    ...packIds(events, columns),
  };
  const json = JSON.stringify(names);
  const groupNames = groups.values.join(' ');

  room += HEADER_BYTES + 3 * (json.length + groupNames.length) + 8 * COLUMNS.length * events.length;
  if (scratch.length < room) scratch = Buffer.allocUnsafeSlow(room);
  const bytes = scratch;
  const numbersAt = HEADER_BYTES + bytes.write(json, HEADER_BYTES);
  const textAt = COLUMNS.reduce((at, name) => writeVarints(columns[name], bytes, at), numbersAt);
  bytes.writeUInt32LE(numbersAt - HEADER_BYTES, 0);
  bytes.writeUInt32LE(textAt - numbersAt, 4);
  let end = textAt;
  for (const { message } of events) {
    end += bytes.write(message, end);
    bytes[end++] = 0;
  }
  const compressed = brotliCompressSync(bytes.subarray(0, end), { params: BROTLI, chunkSize: 128 * 1024 });
  const prefix = Buffer.alloc(PREFIX_BYTES, FORMAT);
  prefix.writeUInt32BE(crc32(compressed), 1);
  return {
    serverId: first.serverId,
    firstSeq: first.seq,
    lastSeq: before.seq,
    ...extent,
    textBytes: end - textAt,
    counts: JSON.stringify(counts.flat()),
    // With its groups, so that a search for one of them can skip blocks too.
    filter: buildFilter(bytes.subarray(textAt, end + bytes.write(groupNames, end))),
    data: Buffer.concat([prefix, compressed]),
  };
}

/** As text, a forwarder's ids would add a fifth to a block. */
function packIds(events: EventsTable[], columns: Columns): Pick<Names, 'streams' | 'otherIds'> {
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
    columns.idLength[index] = length;
    ends[name] = offset + length;
  }
  return { streams: streams.values, otherIds };
}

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

/** Seven bits a byte, with the sign in the lowest. Times need more than the 32 bits that shifts work on. */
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

function accumulate(changes: Float64Array): void {
  for (let index = 1; index < changes.length; index++) (changes[index] as number) += changes[index - 1] as number;
}

/** An unpacked block. A message is decoded only when it is asked for. */
export class Block {
  readonly count: number;
  /** The messages as byte text, each followed by NUL. */
  readonly text: string;
  /** Where each message starts in `text`, and then its length. */
  readonly starts: Int32Array;
  readonly #serverId: number;
  readonly #bytes: Buffer;
  readonly #names: Names;
  readonly #columns: Columns;

  constructor({ serverId, textBytes, data }: Pick<BlocksTable, 'serverId' | 'textBytes' | 'data'>) {
    this.#serverId = serverId;
    try {
      if (data[0] !== FORMAT) throw new Error(`format ${data[0]} is unknown`);
      const compressed = data.subarray(PREFIX_BYTES);
      if (crc32(compressed) !== Buffer.from(data.subarray(0, PREFIX_BYTES)).readUInt32BE(1))
        throw new Error('its checksum is wrong');
      const bytes = brotliDecompressSync(compressed, { chunkSize: textBytes + 64 * 1024 });
      const numbersAt = HEADER_BYTES + bytes.readUInt32LE(0);
      this.#bytes = bytes.subarray(numbersAt + bytes.readUInt32LE(4));
      if (this.#bytes.length !== textBytes) throw new Error('its text has another length');
      this.#names = JSON.parse(bytes.toString('utf8', HEADER_BYTES, numbersAt));
      this.count = this.#names.count;
      this.#columns = createColumns(this.count);
      COLUMNS.reduce((at, name) => readVarints(this.#columns[name], bytes, at), numbersAt);
    } catch (cause) {
      throw new DamagedBlockError('A block of events cannot be unpacked.', { cause });
    }
    for (const name of ['seq', 'ts', 'shift', 'receivedAt'] as const) accumulate(this.#columns[name]);
    this.text = this.#bytes.toString('latin1');
    this.starts = new Int32Array(this.count + 1);
    for (let index = 0; index < this.count; index++) {
      this.starts[index + 1] = this.text.indexOf('\0', this.starts[index]) + 1;
    }
  }

  /** All of an event but its message. */
  head(index: number): Omit<StoredEvent, 'message'> {
    const { seq, ts, shift, receivedAt, severity, source, group } = this.#columns;
    return {
      serverId: this.#serverId,
      seq: seq[index] as number,
      ts: ts[index] as number,
      at: (ts[index] as number) + (shift[index] as number),
      receivedAt: receivedAt[index] as number,
      severity: severity[index] as number,
      fingerprint: this.#names.groups[group[index] as number] ?? null,
      source: this.#names.sources[source[index] as number] ?? null,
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
    return this.#columns.seq.indexOf(seq);
  }

  eventIds(): (string | null)[] {
    const { idName, idGap, idLength } = this.#columns;
    const { streams, otherIds } = this.#names;
    const ends: number[] = [];
    let others = 0;
    return Array.from(idName, (name, index) => {
      if (name < 0) return otherIds[others++] ?? null;
      const offset = (ends[name] ?? 0) + (idGap[index] as number);
      const length = idLength[index] as number;
      ends[name] = offset + length;
      return `${streams[name]}${toHex(offset, OFFSET_DIGITS)}-${toHex(length, lengthDigits(length))}`;
    });
  }
}

const toHex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
