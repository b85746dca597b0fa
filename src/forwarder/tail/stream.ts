import { closeSync, fstatSync } from 'node:fs';
import type { LogSource } from '../config/config.js';
import { readAt } from '../read-at.js';
import type { Checkpoint } from '../records/checkpoint.js';
import type { Ledger } from '../state/ledger.js';
import { deviceOf } from './file-version.js';
import { beginsWith, type Fingerprint, HEAD_BYTES, lengthOf, plainContent, takeFingerprint } from './fingerprint.js';
import { isGzip, readTrailer } from './gzip-file.js';
import { type FileHolder, type OpenFiles, openFile } from './open-files.js';
import type { LogFile } from './scan.js';

export const STREAM_KEY_PREFIX = 'stream ';
/** A file that grew within this time is likely to grow again. */
const ACTIVE_MS = 5000;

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
  /** The last known path of its owner, which is the file that holds this stream's bytes now. */
  path: string;
  /** Absent while no file owns it. */
  inode?: string;
  /** When the owner was created, which tells it from a later file with the same inode. */
  bornAt?: number;
  /** The device of the last owner. Set only while there is no owner. */
  device?: string;
  /** The pattern of the owner's name, if `NearbySearch` found it and not the scan. */
  nearbyShape?: string;
  /** The gzip trailer, which identifies a gzipped owner. Absent for a plain file. */
  trailer?: string;
  isLive: boolean;
  /** The file that the log's name led to while this stream was live. */
  target?: string;
  /** Covers every byte seen so far. Reading never passes its length, and it is saved before anything read is sent. */
  fingerprint: Fingerprint;
  /** Everything before it is acknowledged or spooled. */
  committed: Checkpoint;
  /** Where to read again from if the spool is damaged. Absent when nothing of this stream is spooled. */
  acknowledged?: Checkpoint;
  cuts: Cut[];
  /** Known to be truncated or deleted, so a file that takes the log's name later is a new one, whatever it holds. */
  ended?: 'truncated' | 'deleted';
  goneAt?: number;
  /** The file vanished while the forwarder was stopped or paused, so it may have grown past the fingerprint. */
  goneUnseen?: boolean;
  /** Bytes from here to the end of the fingerprint have been counted as lost. */
  lostFrom?: number;
}

/** The ledger's format calls the fingerprint `marks`. */
export type StoredStream = Omit<StreamEntry, 'fingerprint'> & { marks: Fingerprint };

/** One generation of a log, whatever its name becomes, and the file that holds it now. */
export class Stream implements FileHolder {
  readonly entry: StreamEntry;
  source: LogSource | undefined;
  /** The owner's stat version at the last check. If it is unchanged, the content need not be checked again. */
  version: string | undefined;
  /** Since when the owner has been deleted or out of sight, so that only our descriptor reaches it. */
  detachedAt: number | undefined;
  /** The live file's first bytes, by which even a very short copy of it can be recognised. */
  head: Buffer | undefined;
  /** When the file was last seen to grow. */
  grewAt: number = performance.now();
  /** The watcher saw a write that has not been looked at, and we do not hold the file. */
  grewWhileClosed = false;
  /** Why the last read failed. */
  failure: string | undefined;
  /** Why the pipeline refuses this stream's content, if it does. */
  refusal: string | undefined;
  /** The next byte to read. */
  position: number;
  /** Set by a reader that is in the middle of unpacking the owner. */
  stopUnpacking: (() => void) | undefined;
  readonly #ledger: Ledger;
  readonly #openFiles: OpenFiles;
  #fd: number | undefined;
  #activeUntil = 0;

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
    return this.isFollowed ? Math.max(this.entry.fingerprint.length - this.position, 0) : 0;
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

  get closingRisk(): number {
    if (this.stopUnpacking || (this.isDetached && this.unread > 0)) return 3;
    if (this.unread > 0) return 2;
    return Number(this.isDetached || performance.now() < this.#activeUntil);
  }

  /** Keeps the file open for a while, since more is likely to be written. */
  markActive(): void {
    this.#activeUntil = performance.now() + ACTIVE_MS;
  }

  update(changes: Partial<StreamEntry>): void {
    const { fingerprint, ...rest } = Object.assign(this.entry, changes);
    this.#ledger.set(STREAM_KEY_PREFIX + rest.id, { ...rest, marks: fingerprint } satisfies StoredStream);
  }

  /** Notes the owner's name, or makes `file` the owner. */
  moveTo({ path, inode, bornAt, log, source, kind, nearby }: LogFile): void {
    const { entry } = this;
    const isLive = kind === 'live';
    const place = { path, inode, bornAt, log, source: source.path, isLive, nearbyShape: nearby?.get(log)?.shape };
    this.source = source;
    this.detachedAt = undefined;
    if (entry.inode !== inode) this.close();
    if (Object.entries(place).every(([key, value]) => entry[key as keyof typeof place] === value)) return;
    const target = isLive ? (path === log ? undefined : path) : entry.target;
    // That it ended is about its old log's name. Under a glob, its copy may be a log of its own.
    const ended = entry.log === log ? entry.ended : undefined;
    this.update({ ...place, target, ended, device: undefined, goneAt: undefined, goneUnseen: undefined });
  }

  /** Whether the owner still holds this stream. If so, the fingerprint moves up to its end. */
  refresh(path?: string): boolean {
    const fd = this.open(path);
    const { fingerprint, trailer } = this.entry;
    if (trailer) return readTrailer(fd) === trailer;
    const content = plainContent(fd);
    const size = lengthOf(fd, fingerprint.length);
    const grown = size > fingerprint.length ? takeFingerprint(content, size) : undefined;
    const known = Math.min((grown ?? fingerprint).length, HEAD_BYTES);
    const head = this.entry.isLive && this.head?.length !== known ? readAt(fd, 0, known) : this.head;
    // Checked last, so that the new fingerprint cannot be that of content that replaced ours a moment ago.
    if (fingerprint.length > 0 ? !beginsWith(content, fingerprint) : size < this.position || isGzip(fd)) return false;
    this.head = head;
    this.grewWhileClosed = false;
    if (grown) {
      this.markActive();
      this.update({ fingerprint: grown });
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
    this.version = undefined;
    this.update({ inode: undefined, device: deviceOf(this.entry.inode), goneAt: Date.now(), ...changes });
  }
}
