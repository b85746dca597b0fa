import { HOUR_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { isDiskFull } from '../store/availability.js';
import { hasArrivalFrom, timeAgo } from '../store/clock.js';
import { findBlock, skipUnreadable } from '../store/events/read.js';
import { type Deletion, deleteEvents, firstSeq } from '../store/events/write.js';
import {
  deleteExpiredTokens,
  deleteHistory,
  forgetRemovedServer,
  HISTORY,
  logSizes,
  removedServerIds,
} from '../store/pruning.js';
import { measure, SMALL_ROW_BYTES, shrinkFile } from '../store/size.js';
import { PAGE_BYTES } from '../store/sqlite.js';
import { createTurns } from './turns.js';

/** Pruning goes down to this share of the limit, so that it does not start again at once. */
const LOW_WATER = 0.9;

/** Logs give way first, down to this share of the limit; then the oldest samples and counts do. */
const LOG_SHARE = 0.25;

/** Deletes in small steps with ingest in between. `checkpoint` runs before each step, and throws to end the work. */
export class Pruner {
  readonly #context: BackendContext;
  readonly #checkpoint: () => Promise<void>;
  /** By server: the `seq` up to which events stay until a repair. */
  readonly #damagedUpTo = new Map<number, number>();
  readonly #takeTurns = createTurns();

  constructor(context: BackendContext, checkpoint: () => Promise<void> = async () => {}) {
    this.#context = context;
    this.#checkpoint = checkpoint;
  }

  /** By time of arrival, so that neither a server's clock nor an old backlog makes data vanish early. */
  async pruneByAge(): Promise<void> {
    const { store, options, now } = this.#context;
    const before = await timeAgo(store.db, options.retentionMs);
    for (const { id } of await logSizes(store)) {
      await this.#repeat(async () => (await this.#deleteEvents(id, { before })) || this.#deletePostdated(id, before));
      await this.#pruneHistory(id, before);
    }
    await deleteExpiredTokens(store, now());
  }

  async pruneRemovedServers(): Promise<void> {
    const { store } = this.#context;
    for (const id of await removedServerIds(store)) {
      await this.#repeat(() => this.#deleteEvents(id, {}));
      await this.#pruneHistory(id, Number.MAX_SAFE_INTEGER);
      await forgetRemovedServer(store, id);
    }
  }

  /** Returns the limit, if it had to delete to keep to it. */
  async pruneBySize(): Promise<number | undefined> {
    const { store, options, reserve } = this.#context;
    const { usedBytes } = await measure(store);
    const limit = Math.min(options.maxSizeBytes, reserve?.room?.limitBytes ?? Infinity);
    if (usedBytes > limit) {
      let excess = usedBytes - LOW_WATER * limit;
      excess -= await this.#trimLogs(excess, LOG_SHARE * limit);
      excess -= await this.#trimHistory(excess);
      await this.#trimLogs(excess, 0);
    }
    // On a low disk, what the file gave back would go to whatever is filling it.
    if (!reserve?.room) await this.#repeat(() => this.#shrink());
    return usedBytes > limit ? limit : undefined;
  }

  /** Always from the server that holds most, so that a loud one cannot push out the logs of quiet ones. */
  #trimLogs(excess: number, keepBytes: number): Promise<number> {
    const { store } = this.#context;
    return this.#repeat(async (freed) => {
      const sizes = await logSizes(store);
      const maxBytes = Math.min(excess - freed, sizes.reduce((sum, { logBytes }) => sum + logBytes, 0) - keepBytes);
      // Damage can leave the largest with nothing that may be deleted.
      for (const { id } of maxBytes > 0 ? sizes : []) {
        const bytes = await this.#deleteEvents(id, { maxBytes });
        if (bytes > 0) return bytes;
      }
      return 0;
    });
  }

  /** Events stamped by a clock that ran fast would hold up all that follow. They are old once a later one is. */
  async #deletePostdated(serverId: number, before: number): Promise<number> {
    const { store } = this.#context;
    const first = await firstSeq(store, serverId, this.#damagedUpTo.get(serverId) ?? 0);
    if (first === undefined) return 0;
    const block = await findBlock(store, serverId, first);
    const last = block && block.firstSeq <= first ? block.lastSeq : first;
    if (!(await hasArrivalFrom(store.db, serverId, last, before))) return 0;
    // The smallest step: that one block, or one row.
    return this.#deleteEvents(serverId, { maxBytes: 1 });
  }

  /** Steps over damage in growing strides, so that what lies behind it is still deleted. */
  async #deleteEvents(serverId: number, limits: Deletion): Promise<number> {
    const { store } = this.#context;
    let afterSeq = this.#damagedUpTo.get(serverId) ?? 0;
    for (let stride = 1; stride < Number.MAX_SAFE_INTEGER; stride *= 2) {
      const freed = await this.#deleteWithinRoom(serverId, { ...limits, afterSeq }).catch(skipUnreadable);
      if (freed !== undefined) {
        if (freed > 0) this.#damagedUpTo.set(serverId, afterSeq);
        return freed;
      }
      const first = await firstSeq(store, serverId, afterSeq).catch(skipUnreadable);
      afterSeq = (first ?? afterSeq + 1) + stride - 1;
    }
    return 0;
  }

  async #deleteWithinRoom(serverId: number, deletion: Deletion): Promise<number> {
    const { store, reserve } = this.#context;
    const maxBytes = Math.min(deletion.maxBytes ?? Infinity, reserve?.room?.stepBytes ?? Infinity);
    try {
      return await deleteEvents(store, serverId, { ...deletion, maxBytes });
    } catch (error) {
      if (!reserve?.room || !isDiskFull(error) || maxBytes < PAGE_BYTES) throw error;
      // Scattered index entries can make a step too large for what is left of the write-ahead log.
      await reserve.settle(store);
      return this.#deleteWithinRoom(serverId, { ...deletion, maxBytes: maxBytes / 4 });
    }
  }

  /** Shortens the retention of every server a tenth at a time, but never to less than an hour. */
  async #trimHistory(excess: number): Promise<number> {
    const { store, options } = this.#context;
    let freed = 0;
    for (let ageMs = 0.9 * options.retentionMs; freed < excess && ageMs >= HOUR_MS; ageMs *= 0.9) {
      const before = await timeAgo(store.db, ageMs);
      for (const { id } of await logSizes(store)) freed += SMALL_ROW_BYTES * (await this.#pruneHistory(id, before));
    }
    return freed;
  }

  async #pruneHistory(serverId: number, before: number): Promise<number> {
    let rows = 0;
    for (const table of HISTORY)
      rows += await this.#repeat(() => deleteHistory(this.#context.store, serverId, table, before));
    return rows;
  }

  /** Leaves a little free room in the file, which new rows will soon take. */
  async #shrink(): Promise<number> {
    const { store, options } = this.#context;
    const { usedBytes, fileBytes = 0 } = await measure(store);
    if (fileBytes <= Math.max(usedBytes, Math.min(1.03 * usedBytes, options.maxSizeBytes))) return 0;
    await shrinkFile(store);
    return fileBytes - ((await measure(store)).fileBytes ?? 0);
  }

  /** Until a step does nothing. Returns the sum of what the steps return. */
  async #repeat(step: (sumSoFar: number) => Promise<number>): Promise<number> {
    for (let sum = 0; ; ) {
      await this.#takeTurns();
      await this.#checkpoint();
      // Other servers and tables are still pruned.
      const done = (await step(sum).catch(skipUnreadable)) ?? 0;
      if (done <= 0) return sum;
      sum += done;
    }
  }
}
