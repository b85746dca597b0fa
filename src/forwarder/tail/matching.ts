import { basename } from 'node:path';
import { errorCode } from '../../common/errors.js';
import type { FirstStart } from './first-start.js';
import { describeReadError, isMissing } from './folders.js';
import { HEAD_BYTES, holds, NO_MARKS, plainContent, sameMarks } from './marks.js';
import { shapeOf } from './rotated-names.js';
import type { LogFile, Scan } from './scan.js';
import { lookInto, type Sighting } from './sighting.js';
import type { Stream } from './stream.js';
import type { Streams } from './streams.js';

/** A gzip that would not unpack, which is not tried again until it changes, nor so often that it costs much. */
export type BrokenGzips = Map<string, { signature: string | undefined; retryAt: number }>;

export interface MatchingOptions {
  streams: Streams;
  firstStart: FirstStart;
  brokenGzips: BrokenGzips;
  /** Whether files may have come and gone unseen since the last scan. */
  wasAway: boolean;
  signal: AbortSignal;
  /** A stream had to settle for a copy that ends early. */
  onShortCopy: (stream: Stream, missingBytes: number) => void;
}

/** Decides, for one scan, which stream each file holds. docs/delivery.md numbers the rules. */
export class Matching {
  /** Logs with a file that cannot be judged yet, and that may still turn out to hold a stream. */
  readonly waitingLogs = new Set<string>();
  skippedBytes = 0;
  readonly #scan: Scan;
  readonly #options: MatchingOptions;
  readonly #streams: Streams;
  readonly #owners = new Map<string, Stream>();
  /** Streams that lost their file in this scan, and whether that file is still there with other content. */
  readonly #bereft = new Map<Stream, boolean>();
  /** By inode, the id of the stream that a file was a copy of when last seen. */
  readonly #copied = new Map<string, string | undefined>();
  /** Logs with a stream whose file could not be checked, so that a copy of it might pass for a new generation. */
  readonly #uncheckedLogs = new Set<string>();
  readonly #sightings = new Set<Sighting>();

  constructor(scan: Scan, options: MatchingOptions) {
    this.#scan = scan;
    this.#options = options;
    this.#streams = options.streams;
  }

  async run(): Promise<void> {
    for (const stream of this.#streams.list()) if (stream.hasOwner) this.#checkOwner(stream);
    const files = [...this.#scan.files.values()];
    const unknown = files.filter(({ inode }) => !this.#owners.has(inode));
    const copies = files.filter(({ inode }) => this.#owners.get(inode)?.entry.role === 'copy');
    const { rest, skippedBytes } = this.#options.firstStart.setOldFilesApart(unknown, this.#scan.hasUnreadableFolder);
    this.skippedBytes = skippedBytes;
    for (const file of [...rest, ...copies]) {
      if (file.size === 0) this.#awaitContent(file);
      else await this.#look(file);
    }
    this.#rehomeOrphans();
    this.#enterNewStreams();
  }

  /** Rule 1: an owner whose marks still match keeps its stream, renamed or not. */
  #checkOwner(stream: Stream): void {
    const { entry } = stream;
    const listed = this.#scan.files.get(entry.inode as string);
    const file = listed && !this.#owners.has(listed.inode) ? listed : undefined;
    const { length } = entry.marks;
    if (!file && !(stream.isOpen && stream.isFollowed)) this.#orphan(stream, false);
    else if (this.#isOverwritten(stream, file)) this.#orphan(stream, true);
    else if (!file) stream.isDetached = true;
    else this.#keep(stream, file, entry.marks.length > length);
  }

  #isOverwritten(stream: Stream, file: LogFile | undefined): boolean {
    if (file?.signature && file.signature === stream.signature) return false;
    try {
      if (!stream.refresh(file?.path)) return true;
      stream.signature = file?.signature;
    } catch (error) {
      if (stream.entry.isLive || isMissing(error)) this.#uncheckedLogs.add(stream.entry.log);
      if (stream.isFollowed) this.#complain(file?.path ?? stream.entry.path, error);
    }
    return false;
  }

  #keep(stream: Stream, file: LogFile, hasGrown: boolean): void {
    const { role, copyOf, trailer } = stream.entry;
    if (role === 'copy') this.#copied.set(file.inode, copyOf);
    // A copy that has grown is judged again, and history that takes the log's name is history no more.
    if ((role === 'copy' && hasGrown) || (role === 'history' && file.standing === 'live' && !trailer)) {
      this.#streams.remove(stream);
    } else {
      this.#owners.set(file.inode, stream);
      this.#streams.move(stream, file);
    }
  }

  #orphan(stream: Stream, isOverwritten: boolean): void {
    const { isLive, ended, marks } = stream.entry;
    stream.loseOwner({ goneUnseen: isLive && !ended && this.#options.wasAway });
    // Nothing could ever be recognised as a stream that has no marks.
    if (marks.length === 0) this.#streams.remove(stream);
    else this.#bereft.set(stream, isOverwritten);
  }

  async #look(file: LogFile): Promise<void> {
    const isCopy = this.#owners.has(file.inode);
    const orphans = this.#relatedTo(file).filter((stream) => isOrphan(stream) && (stream.isFollowed || !isCopy));
    const isOwnCopy = orphans.some(({ entry }) => entry.id === this.#copied.get(file.inode));
    const mayBeNew = !isCopy && (file.standing !== 'maybe' || orphans.length > 0 || this.#rotatesTo(file));
    if (!mayBeNew && orphans.length === 0) return;

    const { brokenGzips, signal } = this.#options;
    const broken = brokenGzips.get(file.inode);
    const startedAt = performance.now();
    if (broken && (startedAt < broken.retryAt || (file.signature && broken.signature === file.signature))) {
      return this.#wait(file);
    }
    try {
      const isUnlikely = isCopy || (file.standing === 'maybe' && file.path.endsWith('.gz') && !this.#rotatesTo(file));
      const sighting = await lookInto(file, orphans, isUnlikely && !isOwnCopy, signal);
      brokenGzips.delete(file.inode);
      if (sighting) this.#sightings.add(sighting);
      else if (!isUnlikely) this.#wait(file);
    } catch (error) {
      this.#wait(file);
      if (signal.aborted) return;
      if (errorCode(error)?.startsWith('Z_')) {
        const retryAt = performance.now() + 10 * (performance.now() - startedAt);
        brokenGzips.set(file.inode, { signature: file.signature, retryAt });
      } else if (file.standing !== 'maybe') this.#complain(file.path, error);
    }
  }

  /** An empty log is opened at once, so that lines written just before it is deleted or moved can still be read. */
  #awaitContent(file: LogFile): void {
    if (file.standing === 'live' && otherKin(file).length === 0) {
      this.#hold(this.#streams.add(file, { role: 'followed', marks: NO_MARKS }));
    } else if (file.path.endsWith('.gz')) this.#wait(file);
  }

  /** Rule 2: a stream with no owner takes the longest file that holds it, or else a copy that ends early. */
  #rehomeOrphans(): void {
    if (this.#sightings.size === 0) return;
    // The best known go first, so that a stream of which only a banner was seen cannot take another's file.
    const orphans = this.#streams
      .list()
      .filter(isOrphan)
      .sort((a, b) => Number(a.isFollowed) - Number(b.isFollowed) || b.entry.marks.length - a.entry.marks.length);
    for (const stream of orphans) {
      const [home] = [...this.#sightings].filter((sighting) => this.#fits(stream, sighting)).sort(byFitFor(stream));
      if (home) this.#adopt(stream, home);
    }
    for (const stream of orphans) if (stream.isFollowed && !stream.hasOwner) this.#settleForShortCopy(stream);
  }

  #fits(stream: Stream, { file, marks, continues }: Sighting): boolean {
    const { entry } = stream;
    const isLive = file.standing === 'live';
    if (!stream.isFollowed) {
      const isRelated = file.log === entry.log || file.kin.includes(entry.log);
      return isRelated && !this.#owners.has(file.inode) && (!isLive || entry.isLive) && sameMarks(entry.marks, marks);
    }
    if (!continues.includes(stream)) return false;
    if (isLive && file.log === entry.log) return !entry.ended && (entry.isLive || entry.marks.length >= HEAD_BYTES);
    // The app may go on writing to the deleted file that we hold, so a mere copy of it has to wait.
    return !stream.isDetached || marks.length > entry.marks.length;
  }

  /** copytruncate's copy lacks what was written between the copy and the truncation. */
  #settleForShortCopy(stream: Stream): void {
    const { id, log, marks, lostFrom } = stream.entry;
    if (this.waitingLogs.has(log)) return;
    const shorter = [...this.#sightings].filter((sighting) => sighting.marks.length < marks.length);
    const [copy] = [
      ...shorter.filter(({ file }) => this.#copied.get(file.inode) === id).sort(byLength),
      ...shorter
        .filter(({ file }) => this.#bereft.get(stream) && file.standing !== 'live' && !this.#owners.has(file.inode))
        .filter(({ beginsLike }) => beginsLike.includes(stream))
        .sort(byAge),
    ];
    if (!copy) return;
    if (stream.position < copy.marks.length) {
      this.#adopt(stream, copy);
      if (lostFrom === undefined) this.#options.onShortCopy(stream, marks.length - copy.marks.length);
    } else if (!this.#owners.has(copy.file.inode)) {
      this.#sightings.delete(copy);
      this.#streams.add(copy.file, { role: 'copy', copyOf: id, marks: copy.marks, trailer: copy.trailer });
    }
  }

  #adopt(stream: Stream, sighting: Sighting): void {
    const { file, marks, trailer } = sighting;
    const formerCopy = this.#owners.get(file.inode);
    if (formerCopy) this.#streams.remove(formerCopy);
    this.#streams.move(stream, file);
    stream.update({ marks, trailer });
    this.#owners.set(file.inode, stream);
    // A copy stays on offer, since the stream that it was copied from may need it.
    if (stream.entry.role === 'copy') this.#copied.set(file.inode, stream.entry.copyOf);
    else this.#sightings.delete(sighting);
    if (stream.isFollowed) this.#hold(stream);
  }

  /** Rules 3 and 4: a sibling that is a prefix of an owned file is a copy, and any other file is a new stream. */
  #enterNewStreams(): void {
    const fresh = [...this.#sightings]
      .filter(({ file }) => !this.#owners.has(file.inode))
      .sort(byAge)
      .map((sighting) => ({ ...sighting, order: this.#streams.nextOrder() }));
    // The longest first, so that an original is there before its copies.
    for (const { file, marks, trailer, order } of fresh.sort(byLength)) {
      try {
        const original = this.#findOriginal(file, marks);
        if (original)
          this.#streams.add(file, { role: 'copy', copyOf: original.entry.copyOf ?? original.entry.id, marks, trailer });
        else if (file.standing !== 'maybe' || this.#rotatesTo(file)) {
          this.#hold(this.#streams.add(file, { role: 'followed', marks, trailer, order }));
        }
      } catch {
        this.#wait(file);
      }
    }
    for (const [stream, isOverwritten] of this.#bereft) {
      if (isOverwritten && !stream.hasOwner) stream.update({ ended: 'truncated' });
    }
  }

  /** Throws if it cannot be told now. */
  #findOriginal(file: LogFile, marks: Sighting['marks']): Stream | undefined {
    const logs = file.standing === 'live' ? otherKin(file) : [file.log, ...file.kin];
    const owned = this.#streams.of(logs).filter((stream) => stream.hasOwner);
    const original = owned.find((stream) => {
      const { entry } = stream;
      const bornAt = this.#scan.files.get(entry.inode as string)?.bornAt ?? 0;
      if (entry.isLive && file.modifiedAt < bornAt) return false;
      if (sameMarks(entry.marks, marks)) return true;
      if (!stream.isFollowed || entry.trailer || (!entry.isLive && entry.marks.length < marks.length)) return false;
      if (holds(plainContent(stream.open()), marks)) return true;
      if (!stream.refresh()) throw new Error('it was truncated during the comparison');
      return false;
    });
    if (!original && logs.some((log) => this.#uncheckedLogs.has(log))) throw new Error('an owner is unchecked');
    return original;
  }

  /** A name such as app-2.log is a rotation only if this log has been seen to move to a name of that shape. */
  #rotatesTo(file: LogFile): boolean {
    const shape = shapeOf(basename(file.path));
    return this.#relatedTo(file).some(
      ({ entry }) =>
        entry.role === 'followed' && (!entry.isLive || entry.goneAt) && shapeOf(basename(entry.path)) === shape,
    );
  }

  #relatedTo(file: LogFile): Stream[] {
    return this.#streams.of([file.log, ...file.kin]);
  }

  #hold(stream: Stream): void {
    try {
      stream.open();
    } catch (error) {
      this.#complain(stream.entry.path, error);
    }
  }

  #wait(file: LogFile): void {
    if (file.standing !== 'maybe') for (const log of [file.log, ...file.kin]) this.waitingLogs.add(log);
  }

  #complain(path: string, error: unknown): void {
    if (!isMissing(error)) this.#scan.problems.set(path, describeReadError(error));
  }
}

function isOrphan(stream: Stream): boolean {
  return !stream.hasOwner || (stream.isDetached && stream.entry.marks.length > 0 && stream.isDeleted);
}

function otherKin({ log, kin }: LogFile): string[] {
  return kin.filter((other) => other !== log);
}

function byFitFor({ entry }: Stream): (a: Sighting, b: Sighting) => number {
  // A file that has been rotated away rarely grows, so for its stream an exact match beats a longer one.
  const isExact = ({ marks }: Sighting): number => Number(!entry.isLive && marks.length === entry.marks.length);
  return (a, b) => isExact(b) - isExact(a) || byLength(a, b);
}

/** The longest first. Between equals, the one that is most likely the original. */
function byLength(a: Sighting, b: Sighting): number {
  const rank = ({ file, trailer }: Sighting): number =>
    file.standing === 'live' ? otherKin(file).length / 1000 : 1 + Number(trailer !== undefined);
  return b.marks.length - a.marks.length || rank(a) - rank(b);
}

/** The oldest first. Times may tie, and then app.log.2 is older than app.log.1, but a later date is newer. */
function byAge({ file: a }: Sighting, { file: b }: Sighting): number {
  const counter = ({ path }: LogFile): number =>
    /\d{4}/.test(basename(path)) ? 0 : Number(/(\d+)\D*$/.exec(basename(path))?.[1] ?? 0);
  return (
    Number(a.standing === 'live') - Number(b.standing === 'live') ||
    a.modifiedAt - b.modifiedAt ||
    counter(b) - counter(a) ||
    a.path.length - b.path.length ||
    Number(a.path > b.path) - Number(a.path < b.path)
  );
}
