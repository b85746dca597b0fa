import { type Compilable, CompiledQuery } from 'kysely';
import { DAY_MS } from '../../../common/time.js';
import type { Server } from '../schema.js';
import { type LockedServer, type ServerChanges, serverUpdate, type Topic, withServer } from '../server-lock.js';
import { chunks } from '../sql-helpers.js';
import type { Store } from '../store.js';

/**
 * A longer gap between requests is a break in contact. It lies between the heartbeat's 10 s and the lowest silence
 * threshold, 30 s.
 */
export const CONTACT_BREAK_MS = 25_000;

/** Data this late may be older than what the next sweep looks at, so it triggers the detectors itself. */
const LATE_MS = 30_000;

/** A timestamp older than this is probably misparsed, so it does not extend the server's history. */
const ANCIENT_MS = 30 * DAY_MS;

/** One ingest request. */
export interface Arrival {
  serverId: number;
  receivedAt: number;
  /** The sender's clock minus the backend's, if the request or a heartbeat has stated it. */
  clockSkewMs?: number;
  /** What its webhook header changes, if it had one. */
  webhook?: Pick<Server, 'webhook' | 'webhookIgnored'>;
}

/**
 * Tells the detectors that a topic has new data, dated `at` or later. They run in the next round if it is notable, is
 * late, or an open incident watches the topic; otherwise at their next sweep.
 */
export interface News {
  topic: Topic;
  at: number;
  notable?: boolean;
}

export type ArrivalChanges = ServerChanges & { writes?: Compilable[]; news?: News[] };

/**
 * Runs `write` under the server's lock. The same transaction records the contact, and sets `pending.changed` and
 * `judgeAt`, from which `judgeDueServers` learns which detectors to run.
 */
export function commitArrival(
  outer: Store,
  { serverId, receivedAt, webhook }: Arrival,
  write: (store: Store, server: LockedServer) => Promise<ArrivalChanges>,
): Promise<void> {
  return withServer(
    outer,
    serverId,
    () => receivedAt,
    async (store, server) => {
      const { writes = [], news = [], ...changes } = await write(store, server);
      const { lastContactAt, contactSince, pending } = server;
      const dated = news.map((item) => ({ ...item, at: Math.max(item.at, receivedAt - ANCIENT_MS) }));
      const firstOf = (...topics: Topic[]): number =>
        Math.min(
          ...dated.map(({ topic, at }) => (topics.includes(topic) && at > receivedAt - ANCIENT_MS ? at : receivedAt)),
          receivedAt,
        );
      const sampledSince = Math.min(server.sampledSince ?? Infinity, firstOf('contact'));
      const watchedSince = Math.min(server.watchedSince ?? Infinity, firstOf('contact', 'logs'));

      const isBack = lastContactAt !== null && receivedAt - lastContactAt > CONTACT_BREAK_MS;
      if (isBack) {
        const stretch = { serverId, since: contactSince ?? lastContactAt, until: lastContactAt };
        writes.push(store.db.insertInto('contacts').values(stretch));
        dated.push({ topic: 'contact', at: lastContactAt, notable: true });
      }
      const changed = { ...pending.changed };
      for (const { topic, at, notable } of dated) {
        if (!notable && at >= receivedAt - LATE_MS && !pending.watched.includes(topic)) continue;
        changed[topic] = Math.min(changed[topic] ?? at, at);
      }
      const contact = serverUpdate(store, serverId, {
        ...changes,
        ...webhook,
        watchedSince,
        sampledSince,
        lastContactAt: Math.max(receivedAt, lastContactAt ?? 0),
        contactSince: isBack ? receivedAt : (contactSince ?? receivedAt),
        sweptAt: server.sweptAt ?? receivedAt,
        pending: { ...pending, changed },
        judgeAt:
          Object.keys(changed).length > 0
            ? receivedAt
            : Math.min(pending.dueAt ?? Infinity, receivedAt + CONTACT_BREAK_MS + 1),
      });
      await writeAll(store, [...writes, contact]);
    },
  );
}

/** Their parameters together must stay under PostgreSQL's 65,535. */
const WRITES_PER_STATEMENT = 6;

/** Runs writes that touch different rows. On PostgreSQL they share a round trip, which costs more than most of them. */
async function writeAll({ db, dialect }: Store, writes: Compilable[]): Promise<void> {
  const queries = writes.map((write) => write.compile());
  for (const query of dialect === 'sqlite' ? queries : [...chunks(queries, WRITES_PER_STATEMENT)].map(asOne)) {
    await db.executeQuery(query);
  }
}

function asOne(queries: CompiledQuery[]): CompiledQuery {
  const parameters: unknown[] = [];
  const steps = queries.map((query, index) => {
    const renumbered = query.sql.replace(/\$(\d+)/g, (_, position) => `$${Number(position) + parameters.length}`);
    parameters.push(...query.parameters);
    return `write${index} as (${renumbered})`;
  });
  return CompiledQuery.raw(`with ${steps.join()} select`, parameters);
}
