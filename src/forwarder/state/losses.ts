import type { Logger } from '../../common/logger.js';
import type { Loss } from '../../protocol/wire.js';
import type { Ledger } from './ledger.js';

export type LossReason =
  | 'file-gone'
  | 'file-truncated'
  | 'refused'
  | 'spool-full'
  | 'spool-damaged'
  | 'container-gone'
  | 'container-rotated'
  | 'journal-suppressed'
  | 'journal-vacuumed';

const KEY_PREFIX = 'loss ';
const WARN_INTERVAL_MS = 60_000;

/** Counters by reason that only grow, also across restarts. */
export class Losses {
  readonly #ledger: Ledger;
  readonly #log: Logger;
  readonly #warnedAt = new Map<LossReason, number>();

  constructor(ledger: Ledger, log: Logger) {
    this.#ledger = ledger;
    this.#log = log;
  }

  /** `bytes` is 0 when the size is unknown. `warning` says what happened, the likely cause and what to change. */
  count(reason: LossReason, bytes: number, warning: string): void {
    const before = this.#ledger.get<Loss>(KEY_PREFIX + reason) ?? { count: 0, bytes: 0 };
    const loss: Loss = { reason, count: before.count + 1, bytes: before.bytes + bytes, lastAt: Date.now() };
    this.#ledger.set(KEY_PREFIX + reason, loss);
    this.#ledger.save();
    if (loss.lastAt - (this.#warnedAt.get(reason) ?? 0) < WARN_INTERVAL_MS) return;
    this.#warnedAt.set(reason, loss.lastAt);
    this.#log.warn(warning);
  }

  list(): Loss[] {
    return this.#ledger.list(KEY_PREFIX);
  }
}
