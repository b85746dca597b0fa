const LENGTH_BYTES = 8;

/** One entry of the journal. Values are byte text, and of a field that repeats the last counts. */
export type JournalFields = Record<string, string | undefined>;

export function timeOf(fields: JournalFields): number {
  return Math.floor(Number(fields.__REALTIME_TIMESTAMP) / 1000);
}

/** Cuts `journalctl --output=export` into entries. It costs both sides less than JSON, whose keys come in no fixed order. */
export class ExportDecoder {
  #fields: JournalFields = {};
  #rest = '';
  /** How long `#rest` must be before its field can be whole. */
  #needed = 0;

  *push(chunk: Buffer): Generator<JournalFields> {
    const text = this.#rest + chunk.toString('latin1');
    let at = 0;
    let end = text.length < this.#needed ? -1 : text.indexOf('\n');
    for (; end >= 0; end = text.indexOf('\n', at)) {
      this.#needed = 0;
      const equals = text.indexOf('=', at);
      if (end === at) {
        yield this.#fields;
        this.#fields = {};
      } else if (equals >= 0 && equals < end) {
        this.#fields[text.slice(at, equals)] = text.slice(equals + 1, end);
      } else {
        // A value with a newline or other control bytes: the name, a line break, the length, the bytes.
        const start = end + 1 + LENGTH_BYTES;
        if (start > text.length) break;
        const valueEnd = start + Buffer.from(text.slice(end + 1, start), 'latin1').readUInt32LE();
        this.#needed = valueEnd < text.length ? 0 : valueEnd + 1 - at;
        if (this.#needed > 0) break;
        this.#fields[text.slice(at, end)] = text.slice(start, valueEnd);
        end = valueEnd;
      }
      at = end + 1;
    }
    this.#rest = at > 0 ? text.slice(at) : text;
  }
}
