// A receipt says how many events of a server the database held, and when. A forwarder sends its latest one back, which
// shows a database that has gone back in time, however it was restored.
import type { BackendContext } from '../context.js';
import type { IngestServer } from '../store/servers.js';
import { addRestore, listTroubles } from '../store/troubles.js';

/** `server` is as it was before the request. `createdAt` tells it from another that had its name. */
export function issueReceipt({ createdAt, lastSeq }: IngestServer, accepted: number, now: number): string {
  return `${createdAt}.${lastSeq + accepted}.${now}`;
}

/** Returns the function that records a restore if a receipt is ahead of the database. */
export function createReceiptCheck({
  store,
  log,
  now,
}: BackendContext): (server: IngestServer, receipt?: string) => Promise<void> {
  // One at a time, since a whole fleet reports the same restore at once.
  let checks = Promise.resolve();
  return async (server, receipt = '') => {
    const [createdAt, seq = 0, issuedAt = 0] = /^\d{1,15}(?:\.\d{1,15}){2}$/.test(receipt)
      ? receipt.split('.').map(Number)
      : [];
    if (createdAt !== server.createdAt || seq <= server.lastSeq) return;
    const check = checks.then(async () => {
      const startedAt = Math.min(server.lastContactAt ?? createdAt, now());
      const known = await listTroubles(store.db, Math.min(issuedAt, startedAt));
      if (!known.some(({ kind }) => kind === 'restore')) log.warn(await addRestore(store.db, startedAt, now()));
    });
    checks = check.catch(() => {});
    await check;
  };
}
