import { errorCode } from '../../../common/errors.js';
import type { ForwarderContext } from '../../context.js';
import { NO_MARKS } from '../marks.js';
import type { LogFile, Scan } from '../scan.js';
import type { Streams } from '../streams.js';
import { checkOwners } from './check-owners.js';
import { enterNewFiles } from './enter-new-files.js';
import { FirstStart } from './first-start.js';
import { type OnShortCopy, rehomeOrphans } from './rehome-orphans.js';
import { isOrphan, otherKin, Round } from './round.js';
import { lookInto, type Sighting } from './sighting.js';

/** A large gzip in the making would otherwise be unpacked again and again. */
const GZIP_PAUSE_PER_COST = 10;

/** Decides which stream each file holds. docs/delivery.md numbers the rules. */
export class Matcher {
  readonly #streams: Streams;
  readonly #firstStart: FirstStart;
  readonly #onShortCopy: OnShortCopy;
  readonly #aborting = new AbortController();
  /** By inode, gzips that would not unpack. They are tried again once they change. */
  readonly #brokenGzips = new Map<string, { stamp: string | undefined; retryAt: number }>();

  constructor(context: ForwarderContext, streams: Streams, onShortCopy: OnShortCopy) {
    this.#streams = streams;
    this.#firstStart = new FirstStart(context, streams);
    this.#onShortCopy = onShortCopy;
  }

  /** `wasAway` says that files may have come and gone unseen. Returns the logs that have a file still to be judged. */
  async match(scan: Scan, wasAway: boolean): Promise<Set<string>> {
    const round = new Round(scan, this.#streams);
    checkOwners(round, wasAway);

    const files = [...scan.files.values()];
    const unknown = files.filter(({ inode }) => !round.owners.has(inode));
    const copies = files.filter(({ inode }) => round.owners.get(inode)?.entry.role === 'copy');
    const sightings = new Set<Sighting>();
    for (const file of [...this.#firstStart.setOldFilesApart(unknown, scan.hasUnreadableFolder), ...copies]) {
      const sighting = file.size > 0 ? await this.#look(round, file) : this.#awaitContent(round, file);
      if (sighting) sightings.add(sighting);
    }
    if (sightings.size > 0) {
      rehomeOrphans(round, sightings, this.#onShortCopy);
      enterNewFiles(round, [...sightings]);
    }

    for (const stream of round.overwritten) {
      if (!stream.hasOwner && stream.entry.marks.length > 0) stream.update({ ended: 'truncated' });
    }
    for (const inode of this.#brokenGzips.keys()) if (!scan.files.has(inode)) this.#brokenGzips.delete(inode);
    return round.waitingLogs;
  }

  /** Breaks off a long look into a gzip, which then waits for the next start. */
  abort(): void {
    this.#aborting.abort();
  }

  async #look(round: Round, file: LogFile): Promise<Sighting | undefined> {
    const isCopy = round.owners.has(file.inode);
    const orphans = round.relatedTo(file).filter((stream) => isOrphan(stream) && (stream.isFollowed || !isCopy));
    const mayBeNew = !isCopy && round.mayBeGeneration(file);
    if (!mayBeNew && orphans.length === 0) return undefined;

    const broken = this.#brokenGzips.get(file.inode);
    const startedAt = performance.now();
    if (broken && (startedAt < broken.retryAt || (file.stamp && broken.stamp === file.stamp))) {
      round.waitFor(file);
      return undefined;
    }
    try {
      const sighting = await lookInto(file, orphans, !mayBeNew, this.#aborting.signal);
      if (!sighting && mayBeNew) round.waitFor(file);
      return sighting;
    } catch (error) {
      round.waitFor(file);
      if (errorCode(error)?.startsWith('Z_')) {
        const retryAt = performance.now() + GZIP_PAUSE_PER_COST * (performance.now() - startedAt);
        this.#brokenGzips.set(file.inode, { stamp: file.stamp, retryAt });
      } else if (mayBeNew && !this.#aborting.signal.aborted) round.complain(file.path, error);
      return undefined;
    }
  }

  /** An empty log is opened at once, so that lines written just before it is deleted or moved can still be read. */
  #awaitContent(round: Round, file: LogFile): undefined {
    if (file.standing === 'live' && otherKin(file).length === 0) {
      round.hold(this.#streams.add(file, { role: 'followed', marks: NO_MARKS }));
    } else if (file.path.endsWith('.gz')) round.waitFor(file);
  }
}
