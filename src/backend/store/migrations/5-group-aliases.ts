import { sql } from 'kysely';
import { sortByKeys } from '../../../common/sort-by-keys.js';
import { describeGroup } from '../../../log-text/grouping/describe-group.js';
import { readLine } from '../../../log-text/read-line.js';
import { MAX_MESSAGE_BYTES } from '../../../protocol/limits.js';
import { cleanText } from '../../ingest/text.js';
import { aliasesOf, type GroupAliasTables } from '../group-aliases.js';
import { isOverflowGroup } from '../ingest/group-limit.js';
import type { EventsTable } from '../schema.js';
import { chunks } from '../sql-helpers.js';
import type { Db } from '../store.js';
import { ownedByServer, required } from './columns.js';

type GroupedRow = Pick<EventsTable, 'seq' | 'fingerprint' | 'source' | 'message'>;

const EVENTS_PER_STEP = 2000;
/** Shared by the servers, so that a database of any size opens within seconds. */
const BUDGET = { events: 400_000, regrouped: 30_000, minutes: 20_000 };
const MOST_PIECES = 40;
/** For each group, since each costs a query. */
const MOST_REJOINED = 200;

export async function createGroupAliases(db: Db): Promise<void> {
  await db.schema
    .createTable('groupAliases')
    .addColumn('serverId', 'integer', ownedByServer)
    .addColumn('alias', 'text', required)
    .addColumn('fingerprint', 'text', required)
    .addPrimaryKeyConstraint('group_aliases_key', ['serverId', 'alias'])
    .execute();
  const servers = await db.selectFrom('servers').select(['id', 'lastSeq']).execute();
  for (const { id, lastSeq } of servers) await aliasStoredGroups(db, id, lastSeq, 1 / servers.length);
}

/** Groups stored warnings and errors again, so that each variant of a group that the rules now split is known. */
async function aliasStoredGroups(db: Db, serverId: number, lastSeq: number, share: number): Promise<void> {
  const mutes = await db.selectFrom('alertMutes').select('fingerprint').where('serverId', '=', serverId).execute();
  const muted = new Set(mutes.map(({ fingerprint }) => fingerprint));
  const stored = await db
    .selectFrom('logGroups')
    .select(['fingerprint', 'count', 'firstSample'])
    .where('serverId', '=', serverId)
    .execute();
  // Where two groups become one, it goes on as the muted one, or else as the larger.
  const groups = new Map(
    sortByKeys(stored, ({ fingerprint, count }) => [+!muted.has(fingerprint), -count])
      .filter(({ fingerprint }) => !isOverflowGroup(fingerprint))
      .map(({ fingerprint, firstSample }) => [
        fingerprint,
        { own: new Set(regroup(firstSample)), rejoined: new Set<string>(), tries: 0 },
      ]),
  );

  for await (const event of readGrouped(db, serverId, lastSeq, share)) {
    const group = groups.get(event.fingerprint as string);
    if (!group) continue;
    for (const alias of regroup(event.message)) group.own.add(alias);
    if (group.tries++ >= MOST_REJOINED) continue;
    const whole = await rejoin(db, serverId, event);
    if (whole) for (const alias of regroup(whole)) group.rejoined.add(alias);
  }

  const ids = new Map<string, string>();
  for (const kind of ['own', 'rejoined'] as const) {
    for (const [id, group] of groups) for (const alias of group[kind]) if (!ids.has(alias)) ids.set(alias, id);
  }
  for (const chunk of chunks([...ids].map(([alias, fingerprint]) => ({ serverId, alias, fingerprint }))))
    await db.withTables<GroupAliasTables>().insertInto('groupAliases').values(chunk).execute();
}

/** As the message would be grouped if it arrived today. */
function regroup(stored: string): string[] {
  const message = cleanText(stored, MAX_MESSAGE_BYTES);
  return aliasesOf(message, describeGroup(message), 'stored');
}

const eventsOf = (db: Db, serverId: number, after: number, count: number) =>
  db
    .selectFrom('events')
    .select(['seq', 'fingerprint', 'source', 'message'])
    .where('serverId', '=', serverId)
    .where('seq', '>', after)
    .where('seq', '<=', after + count);

/** All of the newest, and of the older ones a sample that takes a minute from each group in turn. */
async function* readGrouped(db: Db, serverId: number, lastSeq: number, share: number): AsyncGenerator<GroupedRow> {
  let end = lastSeq;
  const oldest = Math.max(lastSeq - share * BUDGET.events, 0);
  for (let left = share * BUDGET.regrouped; end > oldest && left > 0; end -= EVENTS_PER_STEP) {
    const step = eventsOf(db, serverId, end - EVENTS_PER_STEP, EVENTS_PER_STEP);
    const events = await step.where('fingerprint', 'is not', null).orderBy('seq', 'desc').execute();
    left -= events.length;
    yield* events;
  }
  const { rows } = await sql<{ seq: number }>`select last_seq as seq from group_minutes
    where server_id = ${serverId} and last_seq <= ${end}
    order by row_number() over (partition by fingerprint order by minute desc)
    limit ${Math.ceil(share * BUDGET.minutes)}`.execute(db);
  for (const seqs of chunks(rows.map(({ seq }) => seq))) {
    yield* await db
      .selectFrom('events')
      .select(['seq', 'fingerprint', 'source', 'message'])
      .where('serverId', '=', serverId)
      .where('seq', 'in', seqs)
      .execute();
  }
}

/** The first forwarder sent some records with no time in pieces, such as Elixir's and Dart's. They now arrive whole. */
async function rejoin(db: Db, serverId: number, { seq, source, message }: GroupedRow): Promise<string | undefined> {
  const readHead = (text: string) => readLine(text.split('\n', 1)[0] as string);
  const { stamp, syntax } = readHead(message);
  if (stamp || syntax === 'json') return undefined;
  const pieces = [message];
  for (const next of await eventsOf(db, serverId, seq, MOST_PIECES).orderBy('seq').execute()) {
    const { stamp, level } = readHead(next.message);
    if (stamp || level || next.source !== source) break;
    pieces.push(next.message);
  }
  return pieces.length > 1 ? pieces.join('\n') : undefined;
}
