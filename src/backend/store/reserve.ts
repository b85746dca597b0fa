import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { isDiskFull } from './availability.js';
import { CHECKPOINT_BYTES, MAX_WAL_BYTES, PAGE_BYTES, sqliteFile } from './sqlite.js';
import type { Store } from './store.js';

const MB = 1024 * 1024;

/** With less than this free, the reserve is large and the database stops growing. */
const LOW_DISK_BYTES = 512 * MB;

/** A small database is not what filled the disk, and its logs are the evidence of what did. It may grow to this. */
const MIN_ROOM_BYTES = 64 * MB;

/** The reserve on a disk with room. */
const SMALL_RESERVE_BYTES = MB;

/** For SQLite's shared memory, the notes in the data folder and the first writes. */
const START_BYTES = 256 * 1024;

const UNLIMITED_PAGES = 0xffff_fffe;

/** What a disk that is low on space allows. */
export interface Room {
  /** What the rows may take. */
  limitBytes: number;
  /** What one transaction may delete: that too is first written to the write-ahead log. */
  stepBytes: number;
}

/**
 * Holds disk space that no other program can take, so that SQLite can write, and so delete, on a full disk. On a low
 * disk the write-ahead log is padded to its working size, and the database may grow only by what the file `reserve`
 * holds. When a checkpoint finds no space, the reserve shrinks by what it needs.
 */
export class DiskReserve {
  /** Undefined while the disk has plenty. */
  room: Room | undefined;
  /** The disk, rather than --max-size, now decides how much is kept. */
  isFull = false;

  readonly #dataDir: string;
  readonly #database: string;
  readonly #wal: string;
  readonly #reserve: string;

  /** Frees enough to open the database on a full disk. */
  constructor(dataDir: string) {
    this.#dataDir = dataDir;
    this.#database = sqliteFile(dataDir);
    this.#wal = `${this.#database}-wal`;
    this.#reserve = join(dataDir, 'reserve');
    this.#release(START_BYTES - this.#freeBytes());
  }

  /** Call it every second, and after a write has found no space. */
  async settle(store: Store): Promise<void> {
    const isLow = this.#freeBytes() < LOW_DISK_BYTES;
    const { blocks, bsize } = statfsSync(this.#dataDir);
    const target = isLow ? Math.min(MAX_WAL_BYTES, Math.floor((blocks * bsize) / 8)) : SMALL_RESERVE_BYTES;

    const growth = PAGE_BYTES * (await pragma(store, 'page_count')) - sizeOf(this.#database);
    if (isLow || growth > target / 2) await this.#checkpoint(store, growth);
    if (isLow) this.#padWal(target);
    this.#release(sizeOf(this.#reserve) - target);
    // Leaves the disk's last bytes to others.
    grow(this.#reserve, Math.min(target - sizeOf(this.#reserve), this.#freeBytes() - target / 4));

    const fileBytes = sizeOf(this.#database);
    const capacity = fileBytes + Math.max(0, sizeOf(this.#reserve) - START_BYTES);
    if (isLow || this.room) {
      const stepBytes = isLow ? Math.max(sizeOf(this.#wal) / 4, PAGE_BYTES) : Infinity;
      await pragma(store, `max_page_count = ${isLow ? Math.floor(capacity / PAGE_BYTES) : UNLIMITED_PAGES}`);
      await pragma(store, `wal_autocheckpoint = ${Math.floor(Math.min(stepBytes, CHECKPOINT_BYTES) / PAGE_BYTES)}`);
      // Measured against the file, which then does not shrink: giving its room away would only call for deleting more.
      const noGrowth = Math.max(0.95 * fileBytes, MIN_ROOM_BYTES);
      const withHeadroom = Math.max(capacity - target / 2, capacity / 2);
      this.room = isLow ? { limitBytes: Math.min(noGrowth, withHeadroom), stepBytes } : undefined;
    }

    // It ends at a higher mark than it begins at, so that a disk near the mark does not alert again and again.
    const fullBelow = (fileBytes > MIN_ROOM_BYTES ? LOW_DISK_BYTES : target) * (this.isFull ? 1.5 : 1);
    this.isFull = this.#freeBytes() < fullBelow;
  }

  /** Closing the database deletes the write-ahead log. On a low disk, its space is kept for the next start. */
  async whileClosing(close: () => Promise<void>): Promise<void> {
    const walBytes = sizeOf(this.#wal);
    await close();
    if (this.room) grow(this.#reserve, Math.min(walBytes - sizeOf(this.#wal), this.#freeBytes()));
  }

  async #checkpoint(store: Store, growth: number): Promise<void> {
    const checkpoint = (): Promise<number> => pragma(store, 'wal_checkpoint(passive)');
    await checkpoint().catch((error: unknown) => {
      if (!isDiskFull(error)) throw error;
      // A page more, since a file system needs space of its own to extend a file.
      this.#release(Math.max(growth, 0) + PAGE_BYTES);
      return checkpoint();
    });
  }

  /** SQLite ignores what follows its last valid frame, and writes over it. On a full disk the two files share the space. */
  #padWal(target: number): void {
    const wanted = target - sizeOf(this.#wal);
    this.#release(Math.min(wanted - this.#freeBytes(), (sizeOf(this.#reserve) - sizeOf(this.#wal)) / 2));
    grow(this.#wal, Math.min(wanted, this.#freeBytes()));
  }

  #release(bytes: number): void {
    const size = sizeOf(this.#reserve);
    if (bytes > 0 && size > 0) truncateSync(this.#reserve, Math.max(0, Math.floor(size - bytes)));
  }

  #freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.#dataDir);
    return bavail * bsize;
  }
}

/** Returns its first column. */
async function pragma({ db }: Store, text: string): Promise<number> {
  const { rows } = await sql.raw<Record<string, number>>(`pragma ${text}`).execute(db);
  return Object.values(rows[0] ?? {})[0] ?? 0;
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

/** By as much of `bytes` as fits. */
function grow(file: string, bytes: number): void {
  try {
    if (bytes >= 1) appendFileSync(file, Buffer.alloc(Math.floor(bytes)), { mode: 0o600 });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
  }
}
