import type { TimeRange } from '../../../common/time.js';
import type { Report } from '../ingest/heartbeat.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { selectWithin } from './range.js';

/** The finished stretches in which the forwarder was heard, and the moments of its samples and checks. */
export async function readContacts(store: Store, serverId: number, range: TimeRange): Promise<TimeRange[]> {
  const contacts = 'select since, until from contacts where server_id = ? and until >= ? and since <= ?';
  const stretches = await selectRows<TimeRange>(store, contacts, [serverId, range.since, range.until]);
  const samples = `select string_agg(at || '', ',') as times from (select at from metrics where within(at)
    union select at from disks where within(at) union select at from health_checks where within(at)) as samples`;
  const [row] = await selectWithin<{ times: string | null }>(store, serverId, range, samples);
  return [...stretches, ...JSON.parse(`[${row?.times ?? ''}]`).map((at: number) => ({ since: at, until: at }))];
}

export type DatedReport = Report & { at: number };

/** Oldest first. */
export async function readReports(store: Store, serverId: number, range: TimeRange): Promise<DatedReport[]> {
  const text = 'select at, report from reports where within(at) order by at';
  const rows = await selectWithin<{ at: number; report: string }>(store, serverId, range, text);
  return rows.map(({ at, report }) => ({ at, ...JSON.parse(report) }));
}
