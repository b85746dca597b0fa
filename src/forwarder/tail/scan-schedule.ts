/** With thousands of files neither a stat of each nor a scan is cheap, so the pauses after them grow with their cost. */
interface Pace {
  minMs: number;
  maxMs: number;
  perCost: number;
}

const STAT: Pace = { minMs: 1000, maxMs: 10_000, perCost: 1000 };
const SCAN_WHEN_CALM: Pace = { minMs: 20_000, maxMs: 300_000, perCost: 5000 };
const SCAN_WHEN_UNSETTLED: Pace = { minMs: 1000, maxMs: 5000, perCost: 100 };
const SCAN_ON_REQUEST: Pace = { minMs: 0, maxMs: 3000, perCost: 10 };
/** For a file that keeps changing and is not being read, such as a copy in the making. */
const SCAN_UNHURRIED: Pace = { ...SCAN_ON_REQUEST, minMs: 100 };
const AWAY_MS = 2000;

/** Times one kind of work, and goes by the lesser of its last two costs: one slow run on a busy machine is no measure. */
class Cost {
  #lastMs = 0;
  #ms = 0;

  measure<Result>(work: () => Result): Result {
    const startedAt = performance.now();
    const cpuBefore = process.cpuUsage();
    const result = work();
    const wallMs = performance.now() - startedAt;
    const { user, system } = process.cpuUsage(cpuBefore);
    // Time spent waiting counts for little, or a loaded machine would make us pause until short-lived files are gone.
    const tookMs = Math.min(wallMs, Math.max((user + system) / 1000, wallMs / 10));
    this.#ms = Math.min(tookMs, this.#lastMs);
    this.#lastMs = tookMs;
    return result;
  }

  pauseMs({ minMs, maxMs, perCost }: Pace): number {
    return Math.min(Math.max(this.#ms * perCost, minMs), maxMs);
  }
}

/** A scan follows soon after a file comes or goes. Known files are statted regularly, since network and VM mounts send no events. */
export class ScanSchedule {
  scanDueAt = 0;
  statDueAt: number = Number.NEGATIVE_INFINITY;
  readonly scanCost = new Cost();
  readonly statCost = new Cost();
  #scannedAt = 0;

  /** Whether the process has just started, or has been paused. */
  get wasAway(): boolean {
    return performance.now() > this.statDueAt + AWAY_MS;
  }

  request({ isUnhurried = false } = {}): void {
    const pauseMs = this.scanCost.pauseMs(isUnhurried ? SCAN_UNHURRIED : SCAN_ON_REQUEST);
    this.scanDueAt = Math.min(this.scanDueAt, this.#scannedAt + pauseMs);
  }

  statted(): void {
    this.statDueAt = performance.now() + this.statCost.pauseMs(STAT);
  }

  /** A request that came during the scan still stands. */
  scanned(isCalm: boolean): void {
    this.#scannedAt = performance.now();
    const pauseMs = this.scanCost.pauseMs(isCalm ? SCAN_WHEN_CALM : SCAN_WHEN_UNSETTLED);
    this.scanDueAt = Math.min(this.scanDueAt, this.#scannedAt + pauseMs);
    this.statted();
  }
}
