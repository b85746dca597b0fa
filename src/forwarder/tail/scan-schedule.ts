const MIN_SWEEP_MS = 1000;
const MAX_SWEEP_MS = 10_000;
/** With thousands of files a scan is no longer cheap, so the pauses grow with its cost. */
const SWEEP_PAUSE_PER_COST = 500;
const REQUEST_PAUSE_PER_COST = 10;
const MAX_REQUEST_PAUSE_MS = 1000;
/** For a file that keeps changing and is not being read, such as a copy in the making. */
const UNHURRIED_PAUSE_MS = 100;
const AWAY_MS = 2000;

/** When to scan: soon after a file comes or goes, and regularly, since network and VM mounts send no events. */
export class ScanSchedule {
  dueAt = 0;
  #startedAt = 0;
  #endedAt: number | undefined;
  #lastCostMs = 0;
  /** The lesser of the last two, so that one slow scan on a busy machine does not count. */
  #costMs = 0;

  request(isUnhurried = false): void {
    const pauseMs = Math.min(this.#costMs * REQUEST_PAUSE_PER_COST, MAX_REQUEST_PAUSE_MS);
    this.dueAt = Math.min(this.dueAt, (this.#endedAt ?? 0) + Math.max(pauseMs, isUnhurried ? UNHURRIED_PAUSE_MS : 0));
  }

  force(): void {
    this.dueAt = 0;
  }

  /** Returns whether the process has been stopped or paused since the last scan. */
  begin(): boolean {
    this.#startedAt = performance.now();
    this.dueAt = Number.POSITIVE_INFINITY;
    return this.#endedAt === undefined || this.#startedAt > this.#endedAt + this.#sweepMs() + AWAY_MS;
  }

  listed(): void {
    const costMs = performance.now() - this.#startedAt;
    this.#costMs = Math.min(costMs, this.#lastCostMs);
    this.#lastCostMs = costMs;
  }

  end(): void {
    this.#endedAt = performance.now();
    this.dueAt = Math.min(this.dueAt, this.#endedAt + this.#sweepMs());
  }

  #sweepMs(): number {
    return Math.min(Math.max(this.#costMs * SWEEP_PAUSE_PER_COST, MIN_SWEEP_MS), MAX_SWEEP_MS);
  }
}
