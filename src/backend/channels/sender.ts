import { Counter, Gauge, Histogram } from 'prom-client';
import type { QueuedNotice } from '../alerts/notice.js';
import type { BackendContext } from '../context.js';
import {
  claimUrl,
  type Destination,
  moveChannel,
  type PostingState,
  savePostingState,
} from '../store/channels/channels.js';
import { countWaiting, listDue, readWaiting, removeSent } from '../store/channels/outbox.js';
import { recordHealth } from './health.js';
import { POST_TIMEOUT_MS, type PostResult, postNotices } from './post.js';
import { SERVICES } from './services.js';

const MAX_RETRY_GAP_MS = 60_000;

/** How long a replica holds a URL. It is longer than two posts, so another takes over only if the holder has died. */
const CLAIM_MS = 2 * POST_TIMEOUT_MS + 4000;

/** The limit for each kind of channel. Discord takes 50 requests a second in all, and Telegram 30. */
const MAX_POSTS_PER_ROUND = 25;

/** Empties the outbox into the channels. Every replica runs one. */
export class OutboxSender {
  readonly #context: BackendContext;
  readonly #posts: Counter;
  readonly #delays: Histogram;
  /** By URL. */
  readonly #posting = new Map<string, Promise<void>>();
  /**
   * Post results that could not be stored. Nothing more is sent until they are, or those messages would be repeated.
   */
  readonly #unrecorded = new Set<() => Promise<void>>();

  constructor(context: BackendContext) {
    this.#context = context;
    const registers = [context.telemetry];
    this.#posts = new Counter({
      name: 'server_doctor_alert_posts_total',
      help: 'Requests to channels',
      labelNames: ['outcome'],
      registers,
    });
    this.#delays = new Histogram({
      name: 'server_doctor_alert_delivery_seconds',
      help: 'From raising an alert until a channel took it',
      buckets: [1, 2, 3, 5, 10, 30, 60, 300, 3600],
      registers,
    });
    new Gauge({
      name: 'server_doctor_alerts_waiting',
      help: 'Alerts that are waiting, once for each channel that has not taken them',
      registers,
      // A database error must not fail the whole scrape: the other metrics matter most just then.
      async collect(): Promise<void> {
        this.set(await countWaiting(context.store.db).catch(() => Number.NaN));
      },
    });
  }

  /** Starts the posts that are due, and does not wait for them: a slow channel delays no other. */
  async run(): Promise<void> {
    const { store, now } = this.#context;
    for (const record of this.#unrecorded) {
      await record();
      this.#unrecorded.delete(record);
    }
    const started: Record<string, number> = {};
    for (const destination of await listDue(store.db, now())) {
      const { kind, url } = destination;
      if (this.#posting.has(url) || started[kind] === MAX_POSTS_PER_ROUND) continue;
      const state = await claimUrl(store.db, url, now(), now() + CLAIM_MS);
      if (!state) continue;
      const notices = await readWaiting(store.db, url, SERVICES[kind].maxNotices);
      if (notices.length === 0) {
        // Another replica sent them between `listDue` and `claimUrl`.
        await savePostingState(store.db, url, { notBefore: now() }, now());
        continue;
      }
      started[kind] = (started[kind] ?? 0) + 1;
      this.#posting.set(
        url,
        this.#send(destination, state, notices).finally(() => this.#posting.delete(url)),
      );
    }
  }

  async idle(): Promise<void> {
    await Promise.all(this.#posting.values());
  }

  async #send(destination: Destination, state: PostingState, notices: QueuedNotice[]): Promise<void> {
    const { store, log, now } = this.#context;
    const { label, gapMs } = SERVICES[destination.kind];
    const result = await this.#post(destination, notices);
    const at = now();
    const isSent = result.outcome === 'sent';
    if (isSent) for (const { createdAt } of notices) this.#delays.observe((at - createdAt) / 1000);
    if (result.problem !== state.problem) {
      const about = `Alerts for ${notices[0]?.serverName ?? 'the backend'}`;
      if (isSent) log.info(`${about} have left. ${label} takes them again.`);
      else log.warn(`${about} are waiting. ${result.problem}`);
    }
    const record = (): Promise<void> =>
      store.db.transaction().execute(async (transaction) => {
        if (isSent) await removeSent(transaction, notices);
        if (result.movedTo) await moveChannel(transaction, destination.url, result.movedTo);
        await recordHealth(transaction, destination.url, stateAfter(state, result, gapMs, at), at);
      });
    await record().catch(() => this.#unrecorded.add(record));
  }

  async #post(destination: Destination, notices: QueuedNotice[]): Promise<PostResult> {
    const full = await postNotices(this.#context, destination, notices);
    this.#posts.inc({ outcome: full.outcome });
    if (full.outcome !== 'refused') return full;
    const headline = await postNotices(this.#context, destination, notices, true);
    this.#posts.inc({ outcome: headline.outcome });
    return headline;
  }
}

function stateAfter(before: PostingState, result: PostResult, gapMs: number, now: number): PostingState {
  const { outcome, problem, waitMs } = result;
  const failures = outcome === 'sent' ? 0 : before.failures + 1;
  const backoffMs = waitMs > 0 ? 0 : Math.min(1000 * 2 ** Math.min(failures, 16), MAX_RETRY_GAP_MS);
  const stopped = outcome === 'gone' || outcome === 'refused' ? 1 : 0;
  return { notBefore: now + Math.max(gapMs, waitMs, backoffMs), failures, problem, stopped };
}
