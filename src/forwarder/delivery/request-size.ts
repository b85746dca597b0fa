import { isLoopbackHost } from '../../common/urls.js';
import type { BackendConfig } from '../config/config.js';

/** With the last slice on top, a batch of ordinary lines stays under nginx's default limit of 1 MB. */
const BATCH_BYTES = 768 * 1024;
/** With no network in between, fewer requests save a twentieth of the CPU. */
const LOOPBACK_BATCH_BYTES = 1664 * 1024;
/** A 413 for one huge event says nothing about the usual request. */
const MIN_TOO_LARGE_BYTES = 32 * 1024;

/** The link's speed is unknown at first, even on loopback, which may be a tunnel. */
const FIRST_REQUEST_BYTES = 64 * 1024;
const MIN_REQUEST_BYTES = 1024;
const MAX_GROWTH = 4;
const SHRINKAGE = 8;
/** The share of its deadline that a request should take, which leaves time for the samples queued behind it. */
const TARGET_SHARE = 0.4;

/** Learns how large a request of logs may be: small enough for the link's speed, and for a proxy's body limit. */
export class RequestSize {
  readonly #timeoutMs: number;
  readonly #batchBytes: number;
  #tooLarge = Number.POSITIVE_INFINITY;
  #inTime = FIRST_REQUEST_BYTES;
  #slowFailures = 0;

  constructor({ url, timeoutMs }: BackendConfig) {
    this.#timeoutMs = timeoutMs;
    this.#batchBytes = isLoopbackHost(new URL(url).hostname) ? LOOPBACK_BATCH_BYTES : BATCH_BYTES;
  }

  /** The size at which a batch is full. */
  get batchBytes(): number {
    return Math.min(this.#batchBytes, this.#tooLarge / 2);
  }

  allows(bytes: number): boolean {
    return bytes < this.#tooLarge && bytes <= this.#inTime;
  }

  /** A single event cannot be split, so when it is too large for the link it gets twice the time at each attempt. */
  timeoutFor(bytes: number): number {
    return this.#timeoutMs * Math.min(Math.ceil(bytes / this.#inTime), 2 ** this.#slowFailures);
  }

  noteAccepted(bytes: number, tookMs: number): void {
    const growth = Math.min((this.#timeoutMs * TARGET_SHARE) / tookMs, MAX_GROWTH);
    this.#inTime = Math.max(this.#inTime, bytes * growth);
    if (tookMs < this.#timeoutMs) this.#slowFailures = 0;
  }

  noteFailed(bytes: number, tookMs: number): void {
    // Retries are frequent, so each should cost little.
    this.#inTime = Math.min(this.#inTime, FIRST_REQUEST_BYTES);
    // By time and not by the error, since a proxy's own deadline shows as 408, 502, 504 or a reset.
    if (tookMs < this.#timeoutMs * TARGET_SHARE) return;
    this.#inTime = Math.max(Math.min(this.#inTime, bytes / SHRINKAGE), MIN_REQUEST_BYTES);
    this.#slowFailures++;
  }

  noteTooLarge(bytes: number): void {
    this.#tooLarge = Math.min(this.#tooLarge, Math.max(bytes, MIN_TOO_LARGE_BYTES));
  }
}

/** The comma after the first event that ends at `from` or later, or -1. */
function nextComma(body: Buffer, from: number): number {
  for (let at = body.indexOf('},{"', from); at >= 0; at = body.indexOf('},{"', at + 1)) {
    // A message may end in `},{` too, but then a comma or a brace follows its quote, and not a key.
    if (/\w/.test(body.toString('latin1', at + 4, at + 5))) return at + 1;
  }
  return -1;
}

function cutAt(body: Buffer, commas: number[]): Buffer[] {
  const edges = [0, ...commas, body.length - 1];
  return edges.slice(1).map((end, index) => {
    const piece = Buffer.from(body.subarray(edges[index], end + 1));
    return piece.fill('[', 0, 1).fill(']', piece.length - 1);
  });
}

/** Splits a JSON array of events into arrays of at most `size` events; by default into two of about the same length. */
export function splitEvents(body: Buffer, size?: number): Buffer[] {
  const middle = size ? -1 : nextComma(body, body.length >> 1);
  if (middle >= 0) return cutAt(body, [middle]);
  const commas: number[] = [];
  for (let at = nextComma(body, 0); at >= 0; at = nextComma(body, at)) commas.push(at);
  return cutAt(body, size ? commas.filter((_, index) => (index + 1) % size === 0) : commas.slice(-1));
}
