import { type ColumnDefinitionBuilder, type CreateTableBuilder, type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, ownedByServer, required } from './columns.js';

type Table = CreateTableBuilder<string, string>;

const zero = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().defaultTo(0);

const integers =
  (...names: string[]) =>
  (table: Table): Table =>
    names.reduce((built, name) => built.addColumn(name, 'bigint', required), table);

const optionalIntegers =
  (...names: string[]) =>
  (table: Table): Table =>
    names.reduce((built, name) => built.addColumn(name, 'bigint'), table);

const times = integers('ts', 'at', 'receivedAt');
const tally = integers('count', 'firstAt', 'lastAt', 'firstSeq', 'lastSeq');

const healthCheck = (table: Table): Table =>
  table
    .$call(times)
    .addColumn('eventId', 'text', required)
    .addColumn('name', 'text', required)
    .addColumn('status', 'text', required)
    .$call(integers('latencyMs', 'httpStatus', 'starting'))
    .addColumn('intervalMs', 'bigint')
    .addColumn('message', 'text', required);

export async function createCoreTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  const table = (name: string): Table => db.schema.createTable(name);
  // No foreign key: checking it slows ingest, and a cascade over millions of rows would stall it.
  const bulkTable = (name: string): Table => table(name).addColumn('serverId', 'integer', required);
  // Keeps one server's rows together on disk. For short rows only: one of 2 KB would take a page of its own.
  const clustered = (built: Table): Table => (dialect === 'sqlite' ? built.modifyEnd(sql`without rowid`) : built);
  const index = (name: string, ...columns: string[]) =>
    db.schema
      .createIndex(`${name}_by_${columns.join('_')}`)
      .on(name)
      .columns(['serverId', ...columns]);

  const statements = [
    table('servers')
      .$call(generatedId(dialect))
      .addColumn('name', 'text', (column) => column.notNull().unique())
      .addColumn('tokenHash', 'text', required)
      .addColumn('demo', 'integer', required)
      .addColumn('createdAt', 'bigint', required)
      .addColumn('lastSeq', 'bigint', zero)
      .addColumn('logBytes', 'bigint', zero)
      .$call(optionalIntegers('lastContactAt', 'lastLogAt', 'lastErrorAt', 'lastMetricAt', 'lastHealthAt'))
      .$call(optionalIntegers('firstLogAt', 'newestLogAt', 'newestLogTs', 'newestLogReceivedAt', 'heartbeatAt'))
      .addColumn('clockSkewMs', 'bigint', zero)
      .addColumn('webhook', 'text')
      .addColumn('webhookIgnored', 'integer', zero)
      .addColumn('heartbeat', 'text'),
    table('removedServers').addColumn('serverId', 'integer', (column) => column.primaryKey()),
    table('tokens')
      .addColumn('id', 'text', (column) => column.primaryKey())
      .addColumn('hash', 'text', (column) => column.notNull().unique())
      .addColumn('role', 'text', required)
      .addColumn('name', 'text', required)
      .$call(integers('builtIn', 'createdAt'))
      .addColumn('expiresAt', 'bigint'),
    table('leases')
      .addColumn('name', 'text', (column) => column.primaryKey())
      .addColumn('holder', 'text', required)
      .addColumn('expiresAt', 'bigint', required),
    table('copyProgress').addColumn('sourceState', 'text', required).$call(integers('copied', 'finished')),

    bulkTable('events')
      .$call(integers('seq'))
      .$call(times)
      .addColumn('severity', 'integer', required)
      .addColumn('fingerprint', 'text')
      .addColumn('eventId', 'text')
      .addColumn('source', 'text')
      .addColumn('message', 'text', required)
      .addPrimaryKeyConstraint('events_key', ['serverId', 'seq']),
    index('events', 'eventId').unique(),
    bulkTable('levelMinutes')
      .$call(integers('minute', 'receivedMinute', 'severity'))
      .$call(tally)
      .addPrimaryKeyConstraint('level_minutes_key', ['serverId', 'minute', 'receivedMinute', 'severity'])
      .$call(clustered),
    index('levelMinutes', 'receivedMinute'),
    bulkTable('groupMinutes')
      .$call(integers('minute', 'receivedMinute'))
      .addColumn('fingerprint', 'text', required)
      .$call(tally)
      .addPrimaryKeyConstraint('group_minutes_key', ['serverId', 'minute', 'receivedMinute', 'fingerprint'])
      .$call(clustered),
    index('groupMinutes', 'receivedMinute'),
    index('groupMinutes', 'fingerprint', 'minute'),
    bulkTable('groupHours')
      .$call(integers('hour'))
      .addColumn('fingerprint', 'text', required)
      .$call(integers('count'))
      .addPrimaryKeyConstraint('group_hours_key', ['serverId', 'hour', 'fingerprint'])
      .$call(clustered),
    table('logGroups')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('fingerprint', 'text', required)
      .$call(integers('severity', 'firstReceivedAt', 'lastReceivedAt'))
      .$call(tally)
      .addColumn('title', 'text', required)
      .addColumn('rootCause', 'text')
      .addColumn('appFrame', 'text')
      .addColumn('source', 'text')
      .addColumn('firstSample', 'text', required)
      .addPrimaryKeyConstraint('log_groups_key', ['serverId', 'fingerprint']),
    bulkTable('lifecycle')
      .$call(times)
      .addColumn('kind', 'text', required)
      .addColumn('subject', 'text', required)
      .addColumn('detail', 'text', required)
      .addUniqueConstraint('lifecycle_key', ['serverId', 'ts', 'kind', 'subject']),

    bulkTable('metrics')
      .$call(times)
      .addColumn('eventId', 'text', required)
      .addColumn('scope', 'text', required)
      .addColumn('cpuUsage', 'double precision')
      .addColumn('memoryUsed', 'double precision')
      .addColumn('memoryMax', 'double precision')
      .addColumn('memoryPercent', 'double precision')
      .addUniqueConstraint('metrics_key', ['serverId', 'eventId', 'scope']),
    bulkTable('disks')
      .$call(times)
      .addColumn('eventId', 'text', required)
      .addColumn('mount', 'text', required)
      .addColumn('usedBytes', 'double precision', required)
      .addColumn('totalBytes', 'double precision', required)
      .addUniqueConstraint('disks_key', ['serverId', 'eventId', 'mount']),
    bulkTable('healthChecks')
      .$call(healthCheck)
      .addUniqueConstraint('health_checks_key', ['serverId', 'eventId', 'name']),
    table('probes')
      .addColumn('serverId', 'integer', ownedByServer)
      .$call(healthCheck)
      .addPrimaryKeyConstraint('probes_key', ['serverId', 'name']),
    ...['lifecycle', 'metrics', 'disks', 'healthChecks'].flatMap((name) => [
      index(name, 'at'),
      index(name, 'receivedAt'),
    ]),
  ];
  for (const statement of statements) await statement.execute();
}
