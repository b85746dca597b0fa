import { brotliDecompressSync } from 'node:zlib';
import type { EventsTable } from '../schema.js';
import {
  COLUMNS,
  type Columns,
  createColumns,
  lengthAt,
  lengthDigits,
  type Names,
  OFFSET_DIGITS,
  PREFIX_BYTES,
  prefixOf,
  readVarints,
} from './block-format.js';
import type { BlocksTable } from './tables.js';

/** An event as it is read back, from a row or from a block. */
export type StoredEvent = Omit<EventsTable, 'eventId'>;

/** V8 maps fresh memory for each string of over 128 KB, which costs as much as half the unpacking. */
const PIECE_BYTES = 32 * 1024;

export class DamagedBlockError extends Error {
  override message = 'A block is damaged.';
}

function accumulate(changes: Float64Array): void {
  for (let index = 1; index < changes.length; index++) (changes[index] as number) += changes[index - 1] as number;
}

/** An unpacked block. A search often finds nothing in its text, so all else is decoded only when it is asked for. */
export class Block {
  /** The messages as byte text, each followed by NUL, in pieces of whole messages. */
  readonly #pieces: string[] = [];
  readonly #textBytes: number;
  readonly #serverId: number;
  readonly #bytes: Buffer;
  #decoded: { names: Names; columns: Columns; starts: Int32Array } | undefined;

  constructor({ serverId, textBytes, data }: Pick<BlocksTable, 'serverId' | 'textBytes' | 'data'>) {
    const compressed = data.subarray(PREFIX_BYTES);
    if (!prefixOf(compressed).equals(data.subarray(0, PREFIX_BYTES))) throw new DamagedBlockError();
    this.#serverId = serverId;
    this.#bytes = brotliDecompressSync(compressed, { chunkSize: textBytes + 32 * 1024 });
    // The checksum does not cover this length.
    if (this.#bytes[textBytes - 1] !== 0) throw new DamagedBlockError();
    this.#textBytes = textBytes;
    for (let start = 0, end = 0; start < textBytes; start = end) {
      end = this.#bytes.indexOf(0, Math.min(start + PIECE_BYTES, textBytes - 1)) + 1;
      this.#pieces.push(this.#bytes.toString('latin1', start, end));
    }
  }

  #decode(): { names: Names; columns: Columns; starts: Int32Array } {
    if (this.#decoded) return this.#decoded;
    const namesEnd = this.#bytes.indexOf(0, this.#textBytes);
    const names: Names = JSON.parse(this.#bytes.toString('utf8', this.#textBytes, namesEnd));
    const columns = createColumns(names.count);
    COLUMNS.reduce((at, name) => readVarints(columns[name], this.#bytes, at), namesEnd + 1);
    for (const name of ['seq', 'ts', 'shift', 'receivedAt'] as const) accumulate(columns[name]);
    const starts = new Int32Array(names.count + 1);
    let count = 0;
    for (const piece of this.#pieces) {
      const pieceAt = starts[count] as number;
      for (let end = 0; end < piece.length; starts[++count] = pieceAt + end) end = piece.indexOf('\0', end) + 1;
    }
    this.#decoded = { names, columns, starts };
    return this.#decoded;
  }

  /** The indexes of the messages whose byte text `finder` matches, or of all if there is none. It needs the `g` flag. */
  find(finder?: RegExp): number[] {
    if (!finder) return Array.from({ length: this.#decode().names.count }, (_, index) => index);
    const found: number[] = [];
    let [index, pieceAt] = [0, 0];
    for (const piece of this.#pieces) {
      for (finder.lastIndex = 0; finder.test(piece); ) {
        const { starts } = this.#decode();
        while ((starts[index + 1] as number) < pieceAt + finder.lastIndex) index++;
        found.push(index);
        finder.lastIndex = (starts[index + 1] as number) - pieceAt;
      }
      pieceAt += piece.length;
    }
    return found;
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
    const { starts } = this.#decode();
    return this.#bytes.toString('utf8', starts[index], (starts[index + 1] as number) - 1);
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
