import { type Kysely, type RawBuilder, sql } from 'kysely';
import { HOUR_MS } from '../../../common/time.js';
import { SILENCE_MS } from '../../diagnosis/thresholds.js';
import type { Database, HealthChecksTable } from '../schema.js';

export const GAUGES = ['cpu', 'memory', 'disk', 'health'] as const;
export type Gauge = (typeof GAUGES)[number];

/** A sample that took longer than this to arrive is backlog. */
export const LATE_MS: number = SILENCE_MS;

/** Each gauge as one number that is bad when high: a percentage, or 1 for a failed check. */
const SOURCES: Record<
  Gauge,
  { table: 'metrics' | 'disks' | 'healthChecks'; subject: 'scope' | 'mount' | 'name'; value: RawBuilder<number> }
> = {
  cpu: { table: 'metrics', subject: 'scope', value: sql`cpu_usage * 100` },
  memory: { table: 'metrics', subject: 'scope', value: sql`memory_percent` },
  disk: { table: 'disks', subject: 'mount', value: sql`100 * used_bytes / nullif(total_bytes, 0)` },
  health: {
    table: 'healthChecks',
    subject: 'name',
    value: sql`case when status <> 'UP' and starting = 0 then 1 else 0 end`,
  },
};

export interface Peak {
  serverId: number;
  peak: number | null;
  latePeak: number | null;
}

/** The highest readings that have just arrived, which tell the few servers that are worth a closer look. */
export function readPeaks(
  db: Kysely<Database>,
  gauge: Gauge,
  serverIds: number[],
  arrivedSince: number,
): Promise<Peak[]> {
  const { table, value } = SOURCES[gauge];
  return db
    .selectFrom(table)
    .select([
      'serverId',
      sql<number | null>`max(${value})`.as('peak'),
      sql<number | null>`max(case when received_at - at > ${LATE_MS} then ${value} end)`.as('latePeak'),
    ])
    .where('serverId', 'in', serverIds)
    .where('receivedAt', '>=', arrivedSince)
    .groupBy('serverId')
    .execute();
}

export interface Reading {
  /** The scope, mount or probe. */
  subject: string;
  at: number;
  receivedAt: number;
  value: number;
}

/** Those of the latest samples, newest first. */
export async function readLatest(
  db: Kysely<Database>,
  gauge: Exclude<Gauge, 'health'>,
  serverId: number,
  samples: number,
): Promise<Reading[]> {
  const { table, subject, value } = SOURCES[gauge];
  const times = db
    .selectFrom(table)
    .select('at')
    .distinct()
    .where('serverId', '=', serverId)
    .orderBy('at', 'desc')
    .limit(samples);
  const rows = await db
    .selectFrom(table)
    .select([sql<string>`${sql.ref(subject)}`.as('subject'), 'at', 'receivedAt', value.as('value')])
    .where('serverId', '=', serverId)
    .where('at', 'in', times)
    .orderBy('at', 'desc')
    .orderBy('receivedAt', 'desc')
    .execute();
  return rows.filter((row) => row.value !== null);
}

/** The latest check of each probe. */
export function readLatestChecks(db: Kysely<Database>, serverId: number): Promise<HealthChecksTable[]> {
  return db.selectFrom('probes').selectAll().where('serverId', '=', serverId).execute();
}

/** That check and those before it, newest first. */
export function readChecksUpTo(
  db: Kysely<Database>,
  { serverId, name, at }: HealthChecksTable,
  limit: number,
): Promise<HealthChecksTable[]> {
  return db
    .selectFrom('healthChecks')
    .selectAll()
    .where('serverId', '=', serverId)
    .where('name', '=', name)
    .where('at', '<=', at)
    .orderBy('at', 'desc')
    .orderBy('receivedAt', 'desc')
    .limit(limit)
    .execute();
}

export interface Excess {
  subject: string;
  count: number;
  peak: number;
  firstAt: number;
  lastAt: number;
  lastReceivedAt: number;
}

export interface ExcessQuery {
  serverId: number;
  above: number;
  arrivedAfter: number;
  lateOnly: boolean;
}

/** A tally of the readings above a limit, for each subject. */
export function readExcess(db: Kysely<Database>, gauge: Gauge, query: ExcessQuery): Promise<Excess[]> {
  const { table, subject, value } = SOURCES[gauge];
  return db
    .selectFrom(table)
    .select(({ fn }) => [
      sql<string>`${sql.ref(subject)}`.as('subject'),
      fn.countAll<number>().as('count'),
      sql<number>`max(${value})`.as('peak'),
      fn.min('at').as('firstAt'),
      fn.max('at').as('lastAt'),
      fn.max('receivedAt').as('lastReceivedAt'),
    ])
    .where('serverId', '=', query.serverId)
    .where('receivedAt', '>', query.arrivedAfter)
    .where(sql`(${value})`, '>', query.above)
    .$if(query.lateOnly, (late) => late.where(sql`received_at - at`, '>', LATE_MS))
    .groupBy(sql.ref(subject))
    .execute();
}

/** Bounds the search for the start of a spell. */
const SPELL_LOOK_BACK_MS = 24 * HOUR_MS;

/** When the unbroken run of high readings that holds the one at `at` began. After an outage, that is in the backlog. */
export async function readSpellStart(
  db: Kysely<Database>,
  gauge: Gauge,
  query: { serverId: number; subject: string; above: number; at: number },
): Promise<number> {
  const { table, subject, value } = SOURCES[gauge];
  const earliest = query.at - SPELL_LOOK_BACK_MS;
  const own = db.selectFrom(table).where('serverId', '=', query.serverId).where(sql.ref(subject), '=', query.subject);
  const lastCalm = own
    .select('at')
    .where('at', '>', earliest)
    .where('at', '<', query.at)
    .where(sql`(${value})`, '<=', query.above)
    .orderBy('at', 'desc')
    .limit(1);
  const { since } = await own
    .select(({ fn }) => fn.min('at').as('since'))
    .where('at', '>', sql<number>`coalesce(${lastCalm}, ${earliest})`)
    .where(sql`(${value})`, '>', query.above)
    .executeTakeFirstOrThrow();
  return since;
}
