import { closeSync } from 'node:fs';
import { formatCount } from '../../../common/format.js';
import type { Logger } from '../../../common/logger.js';
import { MAX_MESSAGE_BYTES } from '../../../protocol/limits.js';
import type { LogSource } from '../../config/config.js';
import type { ForwarderContext } from '../../context.js';
import { readAt } from '../../read-at.js';
import type { Ledger } from '../../state/ledger.js';
import { testStateFolder } from '../../state/state-folder.js';
import { FILE_CLOCK_MS } from '../file-version.js';
import { EMPTY_FINGERPRINT, plainContent, takeFingerprint } from '../fingerprint.js';
import { isGzip, quickFingerprint, readTrailer } from '../gzip-file.js';
import { openFile } from '../open-files.js';
import { isWanted, type LogFile } from '../scan.js';
import type { NewStream, Streams } from '../streams.js';

interface SourceEntry {
  startedAt: number;
  /** Its history could not be listed in full, or the list is lost. Only then do file times decide what is history. */
  goesByTime: boolean;
  /** Since when rotated files in other folders have been looked for. The first release did not, so it has none. */
  nearbySince?: number;
}

/** Draws the line between what was there before a source's first ever start and what must be sent. */
export class FirstStart {
  readonly #ledger: Ledger;
  readonly #streams: Streams;
  readonly #log: Logger;
  readonly #canRemember: boolean;
  /** Sources whose first ever look at the files has not ended yet. */
  readonly #starting = new Set<LogSource>();

  constructor({ config: { logs, stateDir }, ledger, log }: ForwarderContext, streams: Streams) {
    this.#ledger = ledger;
    this.#streams = streams;
    this.#log = log;
    this.#canRemember = ledger.found === 'state' || testStateFolder(stateDir) === undefined;
    const isLost = ledger.found === 'lost';
    for (const source of logs) {
      const entry = this.#entry(source);
      if (entry) this.#record(source, { nearbySince: Date.now(), ...entry });
      else if (isLost)
        this.#record(source, { startedAt: ledger.firstStartAt, goesByTime: true, nearbySince: Date.now() });
      else this.#starting.add(source);
    }
  }

  /** Nearby files are not listed at the first start, so their times decide which of them are history. */
  nearbySince(source: LogSource): number {
    return (this.#entry(source)?.nearbySince ?? Date.now()) - FILE_CLOCK_MS;
  }

  /**
   * Adds the files that predate the first start to the ledger: as history, or to be read from their end. Returns the
   * other files.
   */
  setOldFilesApart(files: LogFile[], hasUnreadableFolder: boolean): LogFile[] {
    for (const source of this.#starting)
      this.#record(source, { startedAt: Date.now(), goesByTime: hasUnreadableFolder, nearbySince: Date.now() });
    const newLogs = new Set(files.map(({ log }) => log).filter((log) => !this.#streams.has(log)));
    const rest: LogFile[] = [];
    let skippedBytes = 0;
    for (const file of files) {
      const old = this.#isOld(file, newLogs.has(file.log)) ? this.#describe(file) : undefined;
      if (old) this.#streams.add(file, old);
      else if (old === undefined) rest.push(file);
      if (old && isWanted(file)) skippedBytes += old.offset ?? file.size;
    }
    this.#starting.clear();
    if (skippedBytes > 0) {
      const skipped = `skipped ${formatCount(skippedBytes)} bytes of earlier logs`;
      this.#log.info(`No saved state, so ${skipped}. With startAt: beginning, a first start sends them`);
    }
    return rest;
  }

  #isOld(file: LogFile, isNewLog: boolean): boolean {
    const isFirstLook = isNewLog && this.#starting.has(file.source);
    if (file.size === 0 || file.nearby) return false;
    // With no state on disk, every restart would be a first start and would skip what was written meanwhile.
    if (isWanted(file)) return isFirstLook && file.source.startAt === 'end' && this.#canRemember;
    const { startedAt, goesByTime } = this.#entry(file.source) as SourceEntry;
    return isFirstLook || ((isNewLog || goesByTime) && file.modifiedAt < startedAt - FILE_CLOCK_MS);
  }

  /** Null when it is history that cannot be read now. */
  #describe(file: LogFile): NewStream | null {
    let fd: number | undefined;
    try {
      fd = openFile(file.path, file.inode);
      if (isGzip(fd)) return { role: 'history', fingerprint: quickFingerprint(fd), trailer: readTrailer(fd) };
      const fingerprint = takeFingerprint(plainContent(fd), file.size);
      if (!fingerprint) return null;
      return isWanted(file)
        ? { role: 'followed', fingerprint, offset: lastLineEnd(fd, file.size) }
        : { role: 'history', fingerprint };
    } catch {
      if (isWanted(file)) return { role: 'followed', fingerprint: EMPTY_FINGERPRINT, offset: file.size };
      const entry = this.#entry(file.source) as SourceEntry;
      if (!entry.goesByTime) this.#record(file.source, { ...entry, goesByTime: true });
      return null;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  #entry({ path }: LogSource): SourceEntry | undefined {
    return this.#ledger.get(`source ${path}`);
  }

  #record({ path }: LogSource, entry: SourceEntry): void {
    this.#ledger.set(`source ${path}`, entry);
  }
}

/** A line that is still being written is sent whole. */
function lastLineEnd(fd: number, size: number): number {
  const start = Math.max(size - MAX_MESSAGE_BYTES, 0);
  const end = readAt(fd, start, size - start).lastIndexOf('\n') + 1;
  return end > 0 || start === 0 ? start + end : size;
}
