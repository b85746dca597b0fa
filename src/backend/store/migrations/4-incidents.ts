import { type ColumnDefinitionBuilder, type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, ownedByServer, required } from './columns.js';

const orElse =
  (value: string | number) =>
  (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder =>
    column.notNull().defaultTo(value);

export async function createIncidentTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  const { schema } = db;
  const statements = [
    schema
      .createTable('outages')
      .$call(generatedId(dialect))
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('dueAt', 'bigint')
      .addColumn('endedAt', 'bigint')
      .addColumn('told', 'text', required),
    schema
      .createTable('incidents')
      .$call(generatedId(dialect))
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('kind', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('severity', 'text', required)
      .addColumn('start', 'bigint', required)
      .addColumn('end', 'bigint')
      .addColumn('count', 'bigint')
      .addColumn('alert', 'text')
      .addColumn('alertAt', 'bigint')
      .addColumn('outageId', 'integer')
      .addColumn('detail', 'text', required),
    schema.createIndex('incidents_by_end').on('incidents').columns(['serverId', 'end']),
    schema
      .createTable('contacts')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('since', 'bigint', required)
      .addColumn('until', 'bigint', required),
    schema.createIndex('contacts_by_until').on('contacts').columns(['serverId', 'until']),
    schema
      .createTable('reports')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('at', 'bigint', required)
      .addColumn('report', 'text', required),
    schema.createIndex('reports_by_at').on('reports').columns(['serverId', 'at']),
    schema.dropTable('alertStates'),

    ...[
      'watchedSince',
      'sampledSince',
      'contactSince',
      'sweptAt',
      'judgeAt',
      'forwarderStartedAt',
      'forwarderUpgradedAt',
    ].map((name) => schema.alterTable('servers').addColumn(name, 'bigint')),
    schema.alterTable('servers').addColumn('alertsFrom', 'bigint', orElse(0)),
    schema.alterTable('servers').addColumn('pending', 'text', orElse('{"changed":{},"watched":[]}')),
    schema.alterTable('servers').addColumn('sources', 'text', orElse('{}')),
    schema.alterTable('alertMutes').addColumn('incidentKey', 'text'),
    schema.alterTable('levelMinutes').addColumn('seconds', 'text'),
    schema.alterTable('groupMinutes').addColumn('seconds', 'text'),
    schema.alterTable('groupMinutes').addColumn('warnings', 'bigint', orElse(0)),
    schema.alterTable('groupHours').addColumn('warnings', 'bigint', orElse(0)),
    schema.alterTable('metrics').addColumn('consumers', 'text'),
    schema.alterTable('healthChecks').addColumn('certificateExpiresAt', 'bigint'),
    schema.alterTable('probes').addColumn('certificateExpiresAt', 'bigint'),
    schema.alterTable('lifecycle').addColumn('source', 'text', orElse('')),
    schema.alterTable('lifecycle').addColumn('version', 'text'),
    schema.alterTable('lifecycle').addColumn('exitCode', 'integer'),
  ];
  for (const statement of statements) await statement.execute();

  const rawStatements = [
    sql`create index incidents_to_alert on incidents (server_id) where alert_at is not null`,
    sql`create index incidents_by_outage on incidents (outage_id) where outage_id is not null`,
    sql`create index incidents_of_stops on incidents ("end") where kind = 'stopped'`,
    // Nothing stored says whether a service came back from its last stop with words that were not recognised.
    sql`delete from lifecycle where kind = 'stop' and not exists (
      select 1 from lifecycle later where later.server_id = lifecycle.server_id and later.at >= lifecycle.at
        and later.kind = 'start' and later.subject = lifecycle.subject)`,
    sql`update lifecycle set source = 'container:' || subject, subject = 'container:' || subject where subject <> ''`,
    sql`update lifecycle set subject = kind where subject = ''`,
    // The detectors start from the earliest data, and alert on nothing before the latest.
    sql`update servers set contact_since = last_contact_at, alerts_from = last_contact_at, swept_at = 0, judge_at = 0,
      watched_since = (select min(at) from (
        select servers.first_log_at as at union all select servers.last_contact_at
        union all select min(at) from metrics where server_id = servers.id
        union all select min(at) from health_checks where server_id = servers.id) as firsts)
      where last_contact_at is not null`,
    sql`update servers set sampled_since = watched_since`,
  ];
  for (const statement of rawStatements) await statement.execute(db);
}
