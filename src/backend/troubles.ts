import type { Logger } from '../common/logger.js';
import { enqueueForBackend } from './store/channels/outbox.js';
import { DAMAGE_REMEDY } from './store/damage.js';
import type { Store } from './store/store.js';
import { addTrouble, endTrouble, listTroubles } from './store/troubles.js';

const TROUBLES = {
  disk: {
    headline: 'its data disk is full',
    message:
      "The backend's data disk is full, or nearly. It goes on storing new data, and deletes the oldest to make room. " +
      'Free some space on the disk.',
    ended: "The backend's data disk has room again.",
  },
  damage: {
    headline: 'its database is damaged',
    message: `The backend's database is damaged, so some data cannot be read or deleted. ${DAMAGE_REMEDY}`,
    ended: "The backend's database is repaired.",
  },
};

type TroubleKind = keyof typeof TROUBLES;
const KINDS = Object.keys(TROUBLES) as TroubleKind[];

/**
 * How long the backend reports itself unhealthy after a refused write. It must expire by itself: a load balancer sends
 * no writes to an unhealthy replica, so no successful write could clear it.
 */
const REFUSING_MS = 10_000;

/** Faults of the backend itself. They are kept in memory and stored later, since the database may be what fails. */
export class Troubles {
  readonly #log: Logger;
  readonly #open = new Set<TroubleKind>();
  /** The start time of each trouble that is stored as open. */
  readonly #recorded = new Map<TroubleKind, number>();
  #refusedAt = Number.NEGATIVE_INFINITY;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Loads the troubles that were still open at the last stop. */
  async load({ db }: Store): Promise<void> {
    for (const { kind, startedAt } of await listTroubles(db, Number.MAX_SAFE_INTEGER)) {
      if (kind === 'restore') continue;
      this.set(kind, true);
      this.#recorded.set(kind, startedAt);
    }
  }

  set(kind: TroubleKind, isOpen: boolean): void {
    if (isOpen === this.#open.has(kind)) return;
    if (isOpen) {
      this.#open.add(kind);
      this.#log.error(TROUBLES[kind].message);
    } else {
      this.#open.delete(kind);
      this.#log.info(TROUBLES[kind].ended);
    }
  }

  /** The message of an open trouble. */
  describe(kind: TroubleKind): string | undefined {
    return this.#open.has(kind) ? TROUBLES[kind].message : undefined;
  }

  /** The database answers, but would not take a write. */
  noteRefusedWrite(): void {
    this.#refusedAt = performance.now();
  }

  get isRefusingWrites(): boolean {
    return performance.now() - this.#refusedAt < REFUSING_MS;
  }

  /** Stores what has changed, together with its alert. */
  async record({ db }: Store, now: number): Promise<void> {
    for (const kind of KINDS) {
      const since = this.#recorded.get(kind);
      const isOpen = this.#open.has(kind);
      if (isOpen === (since !== undefined)) continue;
      const { headline, message, ended } = TROUBLES[kind];
      const notice = { kind: `backend-${kind}`, severity: 'critical', headline, since: since ?? now } as const;
      await db.transaction().execute(async (transaction) => {
        if (isOpen) {
          await addTrouble(transaction, { kind, startedAt: now, endedAt: null, message });
          await enqueueForBackend(transaction, [{ ...notice, phase: 'start', detail: message }], now);
        } else {
          await endTrouble(transaction, kind, now);
          await enqueueForBackend(transaction, [{ ...notice, phase: 'recovery', detail: ended, until: now }], now);
        }
      });
      if (isOpen) this.#recorded.set(kind, now);
      else this.#recorded.delete(kind);
    }
  }
}
