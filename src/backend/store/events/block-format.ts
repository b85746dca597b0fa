// A block's `data` is one byte for its format, the CRC-32 of the rest, then these parts under Brotli:
//   the messages, each followed by NUL, which no stored text holds
//   JSON of `Names`, and NUL
//   a column of numbers for each of `COLUMNS`, as signed varints
import { crc32 } from 'node:zlib';

const FORMAT = 1;
/** The format and the checksum. Brotli has none, and can unpack a zeroed page into wrong text. */
export const PREFIX_BYTES = 5;

/**
 * `seq`, `ts`, `receivedAt` and `shift`, which is `at - ts`, are stored as the change from the event before.
 * A forwarder's id is `idName`, an offset and a length. `idGap` is the offset less the end of the stream's last record,
 * and `idLength` the length less that of the message with its NUL. Both are mostly 0.
 * Any other id has an `idName` of -1, and is the next of `otherIds`.
 */
export const COLUMNS = [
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
export type Columns = Record<(typeof COLUMNS)[number], Float64Array>;

export interface Names {
  count: number;
  sources: (string | null)[];
  groups: (string | null)[];
  streams: string[];
  otherIds: (string | null)[];
}

export const OFFSET_DIGITS = 12;

export function prefixOf(compressed: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES, FORMAT);
  prefix.writeUInt32BE(crc32(compressed), 1);
  return prefix;
}

export function createColumns(count: number): Columns {
  const all = new Float64Array(count * COLUMNS.length);
  const entries = COLUMNS.map((name, index) => [name, all.subarray(index * count, (index + 1) * count)]);
  return Object.fromEntries(entries);
}

export const lengthAt = (starts: Int32Array, index: number): number =>
  (starts[index + 1] as number) - (starts[index] as number);

/** A forwarder writes a length as whole bytes. */
export const lengthDigits = (length: number): number => 2 * ((39 - Math.clz32(length | 1)) >> 3);

// Signed whole numbers at seven bits a byte, with the sign in the lowest. Each function returns where it stopped.

/** Times need more than the 32 bits that shifts work on. */
export function writeVarints(values: Float64Array, bytes: Buffer, start: number): number {
  let at = start;
  for (let index = 0; index < values.length; index++) {
    const value = values[index] as number;
    let rest = value < 0 ? -2 * value - 1 : 2 * value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[at++] = (rest & 127) | 128;
    bytes[at++] = rest;
  }
  return at;
}

export function readVarints(values: Float64Array, bytes: Buffer, start: number): number {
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
