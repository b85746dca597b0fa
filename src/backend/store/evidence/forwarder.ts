import { sql } from 'kysely';
import type { TimeRange } from '../../../common/time.js';
import type { Report } from '../ingest/heartbeat.js';
import type { Store } from '../store.js';
import { within } from './range.js';

/** The finished stretches in which the forwarder was heard, and the moments of its samples and checks. */
export async function readContacts({ db }: Store, serverId: number, range: TimeRange): Promise<TimeRange[]> {
  const stretches = await db
    .selectFrom('contacts')
    .select(['since', 'until'])
    .where('serverId', '=', serverId)
    .where('until', '>=', range.since)
    .where('since', '<=', range.until)
    .execute();
  const timesIn = (table: string) => sql`select at from ${sql.table(table)} where ${within(serverId, 'at', range)}`;
  const { rows } = await sql<{ times: string | null }>`select string_agg(at || '', ',') as times
    from (${timesIn('metrics')} union ${timesIn('disks')} union ${timesIn('healthChecks')}) as samples`.execute(db);
  const times: number[] = JSON.parse(`[${rows[0]?.times ?? ''}]`);
  return [...stretches, ...times.map((at) => ({ since: at, until: at }))];
}

export type DatedReport = Report & { at: number };

/** Oldest first. */
export async function readReports({ db }: Store, serverId: number, range: TimeRange): Promise<DatedReport[]> {
  const isWanted = within(serverId, 'at', range);
  const rows = await db.selectFrom('reports').selectAll().where(isWanted).orderBy('at').execute();
  return rows.map(({ at, report }) => ({ at, ...JSON.parse(report) }));
}
