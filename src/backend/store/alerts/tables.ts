import type { Generated, Kysely } from 'kysely';
import { generatedId, ownedByServer, required } from '../columns.js';
import type { Database, Flag } from '../schema.js';
import type { Dialect } from '../store.js';

export interface AlertTables {
  /** `thresholds` is the JSON of those that differ from the defaults. */
  alertSettings: { serverId: number; thresholds: string };
  alertMutes: { serverId: number; fingerprint: string; until: number | null };
  /** `state` is the JSON of what a server's alerts have said so far. Only the writer who read `version` may replace it. */
  alertStates: { serverId: number; version: number; state: string };
  /** `notice` is JSON. A row outlives its sending by some minutes, to pace a storm. */
  alertOutbox: {
    id: Generated<number>;
    serverId: number;
    notice: string;
    aboutLogs: Flag;
    createdAt: number;
    dueAt: number;
    sentAt: number | null;
  };
  /** One for each webhook, under a hash of its URL. Whoever moves `notBefore` forward may post. */
  alertChannels: { key: string; notBefore: number; failures: number; problem: string | null; stopped: Flag };
}

export async function createAlertTables({ schema }: Kysely<Database>, dialect: Dialect): Promise<void> {
  const statements = [
    schema
      .createTable('alertSettings')
      .addColumn('serverId', 'integer', (column) => ownedByServer(column).primaryKey())
      .addColumn('thresholds', 'text', required),
    schema
      .createTable('alertMutes')
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('fingerprint', 'text', required)
      .addColumn('until', 'bigint')
      .addPrimaryKeyConstraint('alert_mutes_key', ['serverId', 'fingerprint']),
    schema
      .createTable('alertStates')
      .addColumn('serverId', 'integer', (column) => ownedByServer(column).primaryKey())
      .addColumn('version', 'integer', required)
      .addColumn('state', 'text', required),
    schema
      .createTable('alertOutbox')
      .$call(generatedId(dialect))
      .addColumn('serverId', 'integer', ownedByServer)
      .addColumn('notice', 'text', required)
      .addColumn('aboutLogs', 'integer', required)
      .addColumn('createdAt', 'bigint', required)
      .addColumn('dueAt', 'bigint', required)
      .addColumn('sentAt', 'bigint'),
    schema.createIndex('alert_outbox_by_server').on('alertOutbox').columns(['serverId', 'sentAt', 'dueAt']),
    schema
      .createTable('alertChannels')
      .addColumn('key', 'text', (column) => column.primaryKey())
      .addColumn('notBefore', 'bigint', required)
      .addColumn('failures', 'integer', required)
      .addColumn('problem', 'text')
      .addColumn('stopped', 'integer', required),
  ];
  for (const statement of statements) await statement.execute();
}
