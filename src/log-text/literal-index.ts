import { MAX_MESSAGE_BYTES } from '../protocol/limits.js';
import { phraseExpression } from './patterns.js';

const GRAM_LENGTH = 3;
const TABLE_BITS = 14;

/** A shorter text would shorten the stride for all. V8 finds three such in a seventh of the time of a stride of 1. */
export const MIN_INDEXED_LENGTH = 6;

/** With more short texts than this, that stride is quicker after all. */
const MAX_SHORT_TEXTS = 12;

interface IndexedLiteral<Value> {
  text: string;
  /** Where in `text` the gram is. */
  offset: number;
  value: Value;
  next: IndexedLiteral<Value> | undefined;
}

/**
 * Finds which of many texts a message may hold, ASCII case aside, while reading only a part of it. If the shortest text has
 * n characters, it looks at three in every n - 2: wherever a text lies, one such gram lies inside it.
 */
export class LiteralIndex<Value> {
  readonly #table = new Array<IndexedLiteral<Value> | undefined>(2 ** TABLE_BITS).fill(undefined);
  readonly #stride: number;
  readonly #short: { expression: RegExp; value: Value }[];
  readonly #anyShort: RegExp | undefined;

  constructor(literals: { text: string; value: Value }[]) {
    const shortCount = literals.filter(({ text }) => text.length < MIN_INDEXED_LENGTH).length;
    const minLength = shortCount > MAX_SHORT_TEXTS ? GRAM_LENGTH : MIN_INDEXED_LENGTH;
    const long = literals.filter(({ text }) => text.length >= minLength);
    this.#stride = Math.min(MAX_MESSAGE_BYTES, ...long.map(({ text }) => text.length)) - GRAM_LENGTH + 1;
    for (const { text, value } of long) {
      for (let offset = 0; offset < this.#stride; offset++) {
        const slot = slotAt(text, offset);
        this.#table[slot] = { text, offset, value, next: this.#table[slot] };
      }
    }
    this.#short = literals
      .filter(({ text }) => text.length < minLength)
      .map(({ text, value }) => ({ expression: phraseExpression(text), value }));
    const sources = this.#short.map(({ expression }) => expression.source);
    this.#anyShort = sources.length > 0 ? new RegExp(sources.join('|')) : undefined;
  }

  /** Has the value of every text that is in `message`, once, and seldom another. */
  find(message: string): Value[] | undefined {
    let found: Value[] | undefined;
    const table = this.#table;
    const stride = this.#stride;
    for (let position = stride - 1; position <= message.length - GRAM_LENGTH; position += stride) {
      for (let entry = table[slotAt(message, position)]; entry; entry = entry.next) {
        if (isAt(message, position - entry.offset, entry.text)) found = including(found, entry.value);
      }
    }
    if (!this.#anyShort?.test(message)) return found;
    for (const { expression, value } of this.#short) if (expression.test(message)) found = including(found, value);
    return found;
  }
}

function including<Value>(values: Value[] | undefined, value: Value): Value[] {
  if (!values) return [value];
  if (!values.includes(value)) values.push(value);
  return values;
}

// Setting bit 5 makes an ASCII letter lower case. It also joins some other characters, which only adds candidates.

function slotAt(text: string, position: number): number {
  const gram = (text.charCodeAt(position) << 16) ^ (text.charCodeAt(position + 1) << 8) ^ text.charCodeAt(position + 2);
  return Math.imul(gram | 0x202020, 0x9e3779b1) >>> (32 - TABLE_BITS);
}

function isAt(message: string, start: number, text: string): boolean {
  if (start + text.length > message.length) return false;
  for (let index = text.length - 1; index >= 0; index--) {
    if ((message.charCodeAt(start + index) | 32) !== (text.charCodeAt(index) | 32)) return false;
  }
  return true;
}
