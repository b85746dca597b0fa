import { closeSync, fstatSync } from 'node:fs';
import type { LogSource } from '../config/config.js';
import { readAt } from '../read-at.js';
import type { Checkpoint } from '../records/checkpoint.js';
import type { Ledger } from '../state/ledger.js';
import { isGzip, readTrailer } from './gzip-file.js';
import { HEAD_BYTES, holds, lengthOf, type Marks, plainContent, takeMarks } from './marks.js';
import { type FileHolder, type OpenFiles, openFile } from './open-files.js';
import type { LogFile } from './scan.js';

export const STREAM_KEY_PREFIX = 'stream ';

/** Where a timer ended a record, or an unfinished line too. A replay does the same there, and so gets the same ids. */
export type Cut = [offset: number, what: 'record' | 'line'];

/** A stream as the ledger keeps it. */
export interface StreamEntry {
  id: string;
  /** Only a followed stream is sent. The others are kept so that their files are never taken for new. */
  role: 'followed' | 'history' | 'copy';
  copyOf?: string;
  /** Streams of one log are read in this order. */
  order: number;
  source: string;
  log: string;
  /** The last known place of the file that owns it. */
  path: string;
  /** Absent while no file owns it. */
  inode?: string;
  /** Present when the owner is a gzip. */
  trailer?: string;
  isLive: boolean;
  /** The file that the log's name led to while this stream was live. */
  target?: string;
  /** Of all that has been seen. Reading never passes them, and they are saved before anything read is sent. */
  marks: Marks;
  /** Everything before it is acknowledged or spooled. */
  committed: Checkpoint;
  /** Where to read again from if the spool is damaged. Absent when nothing of this stream is spooled. */
  acknowledged?: Checkpoint;
  cuts: Cut[];
  /** Known to be truncated or deleted, so a file that takes the log's name later is a new one, whatever it holds. */
  ended?: 'truncated' | 'deleted';
  goneAt?: number;
  /** It vanished while nobody was looking, so more may have been written than the marks say. */
  goneUnseen?: boolean;
  /** Bytes from here to the end of the marks have been counted as lost. */
  lostFrom?: number;
}

/** One generation of a log, whatever its name becomes, and the file that holds it now. */
export class Stream implements FileHolder {
  readonly entry: StreamEntry;
  source: LogSource | undefined;
  /** Of the owner when it was last checked. */
  stamp: string | undefined;
  /** Since when the owner has been deleted or out of sight, so that only our descriptor reaches it. */
  detachedAt: number | undefined;
  /** The live file's first bytes, by which even a very short copy of it can be recognised. */
  head: Buffer | undefined;
  /** When the file was last seen to grow. */
  grewAt: number = performance.now();
  /** Why the last read failed. */
  failure: string | undefined;
  /** Why its bytes give no events. */
  refusal: string | undefined;
  /** The next byte to read. */
  position: number;
  /** Set by a reader that is in the middle of unpacking the owner. */
  stopUnpacking: (() => void) | undefined;
  readonly #ledger: Ledger;
  readonly #openFiles: OpenFiles;
  #fd: number | undefined;

  constructor(entry: StreamEntry, ledger: Ledger, openFiles: OpenFiles) {
    this.entry = entry;
    this.position = entry.committed.offset;
    this.#ledger = ledger;
    this.#openFiles = openFiles;
  }

  get isFollowed(): boolean {
    return this.entry.role === 'followed';
  }

  get isDetached(): boolean {
    return this.detachedAt !== undefined;
  }

  get hasOwner(): boolean {
    return this.entry.inode !== undefined;
  }

  get unread(): number {
    return this.isFollowed ? Math.max(this.entry.marks.length - this.position, 0) : 0;
  }

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  get isDeleted(): boolean {
    try {
      return this.#fd !== undefined && fstatSync(this.#fd).nlink === 0;
    } catch {
      // On NFS, a file that another machine has deleted is ESTALE.
      return true;
    }
  }

  get needsDescriptor(): boolean {
    return this.isDetached || this.stopUnpacking !== undefined;
  }

  update(changes: Partial<StreamEntry>): void {
    this.#ledger.set(STREAM_KEY_PREFIX + this.entry.id, Object.assign(this.entry, changes));
  }

  /** Notes the owner's name, or makes `file` the owner. */
  moveTo({ path, inode, log, source, standing }: LogFile): void {
    const { entry } = this;
    const isLive = standing === 'live';
    this.source = source;
    this.detachedAt = undefined;
    if (entry.inode !== inode) this.close();
    else if (entry.path === path && entry.log === log && entry.source === source.path && entry.isLive === isLive)
      return;
    const target = isLive ? (path === log ? undefined : path) : entry.target;
    this.update({ path, inode, log, source: source.path, isLive, target, goneAt: undefined, goneUnseen: undefined });
  }

  /** Whether the owner still holds this stream. If so, the marks move up to its end. */
  refresh(path?: string): boolean {
    const fd = this.open(path);
    const { marks, trailer } = this.entry;
    if (trailer) return readTrailer(fd) === trailer;
    const content = plainContent(fd);
    const size = lengthOf(fd, marks.length);
    const grown = size > marks.length ? takeMarks(content, size) : undefined;
    const known = Math.min((grown ?? marks).length, HEAD_BYTES);
    const head = this.entry.isLive && this.head?.length !== known ? readAt(fd, 0, known) : this.head;
    // Checked last, so that the new marks cannot be those of content that replaced ours a moment ago.
    if (marks.length > 0 ? !holds(content, marks) : size < this.position || isGzip(fd)) return false;
    this.head = head;
    if (grown) {
      this.update({ marks: grown });
      this.grewAt = performance.now();
    }
    return true;
  }

  open(path: string = this.entry.path): number {
    this.#fd ??= openFile(path, this.entry.inode);
    this.#openFiles.use(this);
    return this.#fd;
  }

  close(): void {
    this.stopUnpacking?.();
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    this.head = undefined;
    this.detachedAt = undefined;
    this.#openFiles.forget(this);
  }

  loseOwner(changes: Partial<StreamEntry> = {}): void {
    const { head } = this;
    this.close();
    this.head = head;
    this.stamp = undefined;
    this.update({ inode: undefined, goneAt: Date.now(), ...changes });
  }
}
