// A block's filter is a Bloom filter of every 4 bytes in a row of its text. It needs no tokenizer, so it serves any part
// of a word in any script. Its hash and its layout, in little-endian words of 32 bits, are part of the stored format.

/** A filter is built at this size, and then folded to one of its many divisors. */
const MAX_WORDS = 10_080;

/** The filter then takes 3% of the text's size, and 8 characters of a random id pass in 1 or 2% of blocks. */
const MAX_FILL = 0.37;

/** Setting bit 5 of each byte folds ASCII case. It also merges a few other bytes, which only lets more pass. */
const hash = (fourBytes: number): number => Math.imul(fourBytes | 0x20202020, 0x9e3779b1);

const wordOf = (fourBytes: number): number => Math.imul(hash(fourBytes) >>> 15, MAX_WORDS) >>> 17;

/**
 * One bit, or three if no byte is a digit. Ids and numbers fill most of a filter, and words are few: for little more
 * room, the search for a missing word is ten times as fast.
 */
function maskOf(fourBytes: number): number {
  const code = hash(fourBytes);
  const highHalves = (fourBytes & 0xd0d0d0d0) ^ 0x10101010;
  const digits = ((highHalves - 0x01010101) | 0) & ~highHalves & 0x80808080;
  const ifNoDigit = (((digits - 1) | 0) & ~digits) >> 31;
  return (1 << (code >>> 13)) | (((1 << (code >>> 8)) | (1 << (code >>> 3))) & ifNoDigit);
}

const all = new Int32Array(MAX_WORDS);
/** By their hash, where 4 bytes were last seen. */
const seenAt = new Int32Array(1 << 14);

/** Logs repeat themselves, and a run that came before has set its bits. Skipping those saves a third, and more on traces. */
function setBits(text: DataView): void {
  all.fill(0);
  seenAt.fill(0);
  for (let at = 0, last = text.byteLength - 4; at <= last; ) {
    const fourBytes = text.getInt32(at, true);
    const slot = hash(fourBytes) >>> 18;
    const earlier = seenAt[slot] as number;
    seenAt[slot] = at;
    if (earlier < at && text.getInt32(earlier, true) === fourBytes) {
      let length = 4;
      while (at + length <= last && text.getInt32(earlier + length, true) === text.getInt32(at + length, true))
        length += 4;
      at += length - 3;
    } else {
      (all[wordOf(fourBytes)] as number) |= maskOf(fourBytes);
      at++;
    }
  }
}

/** As small as its text allows. */
export function buildFilter(text: Uint8Array): Uint8Array {
  setBits(new DataView(text.buffer, text.byteOffset, text.length));
  let set = 0;
  for (let index = 0; index < MAX_WORDS; index++) set += countBits(all[index] as number);
  // The share of bits that are clear is multiplied by itself with each fold.
  const enough = (MAX_WORDS * Math.log(1 - set / (32 * MAX_WORDS))) / Math.log(1 - MAX_FILL);
  let length = Math.min(Math.max(Math.ceil(enough), 1), MAX_WORDS);
  while (MAX_WORDS % length !== 0) length++;
  const words = new Int32Array(length);
  for (let index = 0; index < MAX_WORDS; index++) (words[index % length] as number) |= all[index] as number;
  return new Uint8Array(words.buffer);
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** The bits that are set for any text that holds `phrase`. A phrase of under 4 bytes has none. */
export function filterBits(phrase: string): number[] {
  const bytes = Buffer.from(phrase);
  const bits = new Set<number>();
  for (let at = 0; at + 4 <= bytes.length; at++) {
    const fourBytes = bytes.readInt32LE(at);
    for (let mask = maskOf(fourBytes); mask !== 0; mask &= mask - 1) {
      bits.add(32 * wordOf(fourBytes) + 31 - Math.clz32(mask & -mask));
    }
  }
  return [...bits];
}

/** `start` may be only the beginning of a filter of `length` bytes. Bits beyond it count as set. */
export function mayHold(start: Uint8Array, length: number, bits: number[]): boolean {
  for (const bit of bits) {
    const index = (bit >>> 3) % length;
    if (index < start.length && ((start[index] as number) & (1 << (bit & 7))) === 0) return false;
  }
  return true;
}
