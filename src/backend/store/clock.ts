import type { Kysely } from 'kysely';
import { MINUTE_MS } from '../../common/time.js';
import type { Database } from './schema.js';

/** Between two ticks, a larger difference of the two clocks is a jump. */
const JUMP_MS = 1000;

/** A longer gap between ticks is a pause, or a jump of the monotonic clock too. It does not count as time run. */
const MAX_TICK_MS = MINUTE_MS;

/** Forgetting a run can only put deletion off. */
const MAX_RUNS = 10_000;

/**
 * What is stamped before the returned time is surely `ageMs` old. It is the earliest that the wall clock has read in the
 * last `ageMs` of running, so no jump brings it forward. A stop adds no age, since it looks like a jump.
 */
export async function timeAgo(db: Kysely<Database>, ageMs: number): Promise<number> {
  let earliest = Number.POSITIVE_INFINITY;
  let remainingMs = ageMs;
  for (const run of await db.selectFrom('clockRuns').selectAll().orderBy('id', 'desc').execute()) {
    earliest = Math.min(earliest, run.startedAt + Math.max(0, run.durationMs - remainingMs));
    remainingMs -= run.durationMs;
    if (remainingMs <= 0) return Math.floor(earliest);
  }
  return 0;
}

/** Whether the server's event `seq`, or a later one, is stamped as having arrived `before`. */
export async function hasArrivalFrom(
  db: Kysely<Database>,
  serverId: number,
  seq: number,
  before: number,
): Promise<boolean> {
  const found = await db
    .selectFrom('levelMinutes')
    .select('lastSeq')
    .where('serverId', '=', serverId)
    .where('receivedMinute', '<', before - MINUTE_MS)
    .where('lastSeq', '>=', seq)
    .limit(1)
    .executeTakeFirst();
  return found !== undefined;
}

/** Keeps the record that `timeAgo` reads. Only one replica may tick at a time, or time would count twice. */
export class RunRecorder {
  readonly #db: Kysely<Database>;
  readonly #saveEveryMs: number;
  #run: { id: number; durationMs: number; savedMs: number } | undefined;
  #last = { wall: 0, monotonic: 0 };

  constructor(db: Kysely<Database>, saveEveryMs: number) {
    this.#db = db;
    this.#saveEveryMs = saveEveryMs;
  }

  async tick(wall: number, monotonic: number = performance.now()): Promise<void> {
    const elapsedMs = monotonic - this.#last.monotonic;
    const isSteady = Math.abs(wall - this.#last.wall - elapsedMs) < JUMP_MS && elapsedMs < MAX_TICK_MS;
    this.#last = { wall, monotonic };
    if (!this.#run || !isSteady) return this.#startRun(wall);
    this.#run.durationMs += elapsedMs;
    if (this.#run.durationMs - this.#run.savedMs >= this.#saveEveryMs) await this.#save();
  }

  /** Time until the next tick does not count. */
  async endRun(): Promise<void> {
    await this.#save().finally(() => {
      this.#run = undefined;
    });
  }

  async #startRun(startedAt: number): Promise<void> {
    await this.endRun();
    const { id } = await this.#db
      .insertInto('clockRuns')
      .values({ startedAt, durationMs: 0 })
      .returning('id')
      .executeTakeFirstOrThrow();
    this.#run = { id, durationMs: 0, savedMs: 0 };
    if (id > MAX_RUNS)
      await this.#db
        .deleteFrom('clockRuns')
        .where('id', '<=', id - MAX_RUNS)
        .execute();
  }

  async #save(): Promise<void> {
    const run = this.#run;
    if (!run) return;
    await this.#db
      .updateTable('clockRuns')
      .set({ durationMs: Math.floor(run.durationMs) })
      .where('id', '=', run.id)
      .execute();
    run.savedMs = run.durationMs;
  }
}
