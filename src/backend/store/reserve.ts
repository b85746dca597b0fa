import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { isDiskFull } from './availability.js';
import { CHECKPOINT_BYTES, MAX_WAL_BYTES, PAGE_BYTES, sqliteFile } from './sqlite.js';
import type { Store } from './store.js';

const MB = 1024 * 1024;

/** With less than this free, the full reserve is held. */
const LOW_DISK_BYTES = 2048 * MB;

/** With less than this free, the database stops growing and reuses its own room. */
const NO_GROWTH_BYTES = 512 * MB;

/** A small database is not what filled the disk, and its logs are the evidence of what did. It may grow to this. */
const MIN_ROOM_BYTES = 64 * MB;

/** The reserve on a disk with room. */
const SMALL_RESERVE_BYTES = MB;

/** For SQLite's shared memory, the notes in the data folder and the first writes. */
const START_BYTES = 256 * 1024;

/** Space changes hands in steps, so that a program which is filling the disk can snatch only one. */
const STEP_BYTES = 256 * 1024;

const UNLIMITED_PAGES = 0xffff_fffe;

/** What a disk with little space allows. */
export interface Room {
  /** What the rows may take. */
  limitBytes: number;
  /** What one transaction may delete: that too is first written to the write-ahead log. */
  stepBytes: number;
}

/**
 * Holds disk space that no other program can take, so that SQLite can write, and so delete, on a full disk. On a low
 * disk the write-ahead log is padded to its working size, and in the end the database may grow only out of the file
 * `reserve`. When a checkpoint finds no space, the reserve shrinks by what it needs.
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

  /** Comes before the database is opened, and frees enough for that on a full disk. */
  constructor(dataDir: string) {
    this.#dataDir = dataDir;
    this.#database = sqliteFile(dataDir);
    this.#wal = `${this.#database}-wal`;
    this.#reserve = join(dataDir, 'reserve');
    if (this.#freeBytes() >= START_BYTES || sizeOf(this.#reserve) === 0) return;
    this.#padWal();
    this.#release(START_BYTES);
  }

  /** Call it every second, and after a write has found no space. */
  async settle(store: Store): Promise<void> {
    const isLow = this.#freeBytes() < LOW_DISK_BYTES;
    const target = isLow ? this.#fullSize() : SMALL_RESERVE_BYTES;
    // It ends at a higher mark than it begins at, so that a disk near the mark does not alert again and again.
    const fullBelow = sizeOf(this.#database) > MIN_ROOM_BYTES ? NO_GROWTH_BYTES : target;
    this.isFull = this.#freeBytes() < fullBelow * (this.isFull ? 1.5 : 1);

    const growth = PAGE_BYTES * (await pragma(store, 'page_count')) - sizeOf(this.#database);
    if (isLow || growth > target / 2) await this.#checkpoint(store, growth);
    if (isLow) this.#padWal();
    this.#release(sizeOf(this.#reserve) - target);
    // Leaves the disk's last bytes to others.
    grow(this.#reserve, Math.min(target - sizeOf(this.#reserve), this.#freeBytes() - target / 4));
    if (this.room || this.#freeBytes() < NO_GROWTH_BYTES) await this.#setRoom(store, target);
  }

  async #setRoom(store: Store, target: number): Promise<void> {
    const [fileBytes, reserveBytes] = [sizeOf(this.#database), sizeOf(this.#reserve)];
    const spare = Math.max(0, reserveBytes - START_BYTES);
    // Measured against the file, which then does not shrink: giving its room away would only call for deleting more.
    let limitBytes = Math.max(0.95 * fileBytes, MIN_ROOM_BYTES);
    // The disk cannot refill the reserve, so the room for the next requests has to be inside the file.
    if (reserveBytes < target)
      limitBytes = Math.min(limitBytes, Math.max(fileBytes + spare - target / 2, fileBytes / 2));
    const stepBytes = Math.max(sizeOf(this.#wal) / 4, PAGE_BYTES);
    this.room = this.#freeBytes() < NO_GROWTH_BYTES ? { limitBytes, stepBytes } : undefined;

    // On a full disk only half, so that the checkpoint can still be made if another program takes what was released for it.
    const growth = Math.min(spare, (spare + this.#freeBytes()) / 2);
    const maxPages = this.room ? Math.floor((fileBytes + growth) / PAGE_BYTES) : UNLIMITED_PAGES;
    await pragma(store, `max_page_count = ${maxPages}`);
    await pragma(store, `wal_autocheckpoint = ${Math.floor((this.room?.stepBytes ?? CHECKPOINT_BYTES) / PAGE_BYTES)}`);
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

  /** SQLite ignores what follows its last valid frame, and writes over it. */
  #padWal(): void {
    const wanted = (): number => this.#fullSize() - sizeOf(this.#wal);
    grow(this.#wal, Math.min(wanted(), this.#freeBytes()));
    // The rest comes out of the reserve, but a small database needs half of all to grow into.
    const forGrowth = Math.min(
      this.#fullSize() - sizeOf(this.#database),
      (sizeOf(this.#reserve) + sizeOf(this.#wal)) / 2,
    );
    while (wanted() >= STEP_BYTES && sizeOf(this.#reserve) - STEP_BYTES >= Math.max(forGrowth, START_BYTES)) {
      this.#release(STEP_BYTES);
      if (!grow(this.#wal, STEP_BYTES)) return;
    }
  }

  /** Of the reserve and of the write-ahead log, on a low disk. */
  #fullSize(): number {
    const { blocks, bsize } = statfsSync(this.#dataDir);
    return Math.min(MAX_WAL_BYTES, Math.floor(blocks / 8) * bsize);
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

/** By as much of `bytes` as fits. Returns whether all did. */
function grow(file: string, bytes: number): boolean {
  try {
    if (bytes >= 1) appendFileSync(file, Buffer.alloc(Math.floor(bytes)), { mode: 0o600 });
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}
