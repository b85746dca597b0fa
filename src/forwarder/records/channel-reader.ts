import { detached } from '../../log-text/byte-text.js';
import type { StdStream } from './container-lines.js';
import { append, dropMiddle, type Line } from './line.js';
import { cleanLine, trimLine } from './line-cleaner.js';
import { BARE_RETURNS, damagedText, type ReadWarning } from './notices.js';
import { LINE_QUIET_MS, RECORD_QUIET_MS } from './quiet-times.js';
import type { RecordJoiner } from './record-joiner.js';

const QUIET_BYTES = 1024 * 1024;

/** One channel's way from fragments of raw lines to records. */
export class ChannelReader {
  readonly channel: StdStream;
  readonly joiner: RecordJoiner;
  /** A container's line whose last fragment is still to come. */
  unfinished: Line | undefined;
  readonly #encoding: string;
  readonly #notify: (notice: ReadWarning) => void;

  constructor(channel: StdStream, joiner: RecordJoiner, encoding: string, notify: (notice: ReadWarning) => void) {
    this.channel = channel;
    this.joiner = joiner;
    this.#encoding = encoding;
    this.#notify = notify;
  }

  /** Of the first line that is in no event yet. */
  get heldFrom(): number | undefined {
    return (this.joiner.open ?? this.unfinished)?.start;
  }

  add(line: Line, endsLine: boolean): void {
    if (this.unfinished) {
      append(this.unfinished, line.text, line.dropped);
      this.unfinished.end = line.end;
      if (endsLine) this.finishLine();
    } else if (endsLine) this.#join(line);
    else this.unfinished = line;
  }

  finishLine(): void {
    const line = this.unfinished;
    if (!line) return;
    this.unfinished = undefined;
    dropMiddle(line);
    this.#join(line);
  }

  /** While another channel is busy no timer fires, so the file's own times and distances end what this one holds. */
  endIfQuietAt({ start, receivedAt }: Line): void {
    const last = this.unfinished ?? this.joiner.last;
    if (!last) return;
    const quietMs = receivedAt && last.receivedAt ? receivedAt - last.receivedAt : 0;
    if (quietMs <= (this.unfinished ? LINE_QUIET_MS : RECORD_QUIET_MS) && start - last.end <= QUIET_BYTES) return;
    this.finishLine();
    this.joiner.flush();
  }

  /** Lets go of the chunk that its text was cut from. */
  detach(): void {
    const { open, held } = this.joiner;
    if (this.unfinished) this.unfinished.text = detached(this.unfinished.text);
    for (const line of held) {
      line.text = detached(line.text);
      line.window = undefined;
    }
    if (!open) return;
    const isOneLine = open.head === open.text;
    open.text = detached(open.text);
    open.head = isOneLine ? open.text : detached(open.head);
    open.tag = detached(open.tag);
    open.window = undefined;
  }

  #join(line: Line): void {
    if (!line.window) {
      const { text, damaged } = cleanLine(line.text, this.#encoding);
      line.text = trimLine(text);
      if (this.channel === 'file' && line.text.includes('\r')) this.#notify(BARE_RETURNS);
      // A line that lost its middle is damaged at the seam, through no fault of its own.
      if (damaged && line.dropped === 0) this.#notify(damagedText(this.#encoding));
    }
    this.joiner.add(line);
  }
}
