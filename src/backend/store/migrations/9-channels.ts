import { type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import { chunks } from '../sql-helpers.js';
import type { Dialect } from '../store.js';
import { generatedId, required } from './columns.js';

export async function createChannelTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  const { schema } = db;
  const statements = [
    schema
      .createTable('channels')
      .$call(generatedId(dialect))
      .addColumn('kind', 'text', required)
      .addColumn('name', 'text', required)
      .addColumn('url', 'text', (column) => column.notNull().unique())
      .addColumn('servers', 'text', required)
      .addColumn('createdAt', 'bigint', required),
    schema
      .createTable('deliveries')
      .$call(generatedId(dialect))
      .addColumn('channelId', 'integer', (column) => column.references('channels.id').onDelete('cascade'))
      .addColumn('serverId', 'integer', (column) => column.references('servers.id').onDelete('cascade'))
      .addColumn('serverName', 'text')
      .addColumn('notice', 'text', required)
      .addColumn('createdAt', 'bigint', required),
    schema.createIndex('deliveries_by_channel').on('deliveries').columns(['channelId', 'serverId', 'createdAt']),
    schema.alterTable('alertChannels').addColumn('updatedAt', 'bigint', (column) => column.notNull().defaultTo(0)),
  ];
  for (const statement of statements) await statement.execute();
  await moveWaitingAlerts(db);
}

/** As schema 2 stored it. `headline` and `detail` are in Discord's Markdown. */
interface OutboxNotice {
  key: string;
  kind: string;
  phase: string;
  headline: string;
  detail: string;
}

async function moveWaitingAlerts(db: Kysely<Database>): Promise<void> {
  type Row = { serverId: number; serverName: string; notice: string; aboutLogs: number; createdAt: number };
  const { rows } = await sql<Row>`select server_id, servers.name as server_name, notice, about_logs, o.created_at
    from alert_outbox as o join servers on servers.id = server_id where sent_at is null order by o.id`.execute(db);
  const waiting = rows.map((row) => ({ ...row, notice: JSON.parse(row.notice) as OutboxNotice }));
  const latest = new Map(waiting.map(({ serverId, notice }) => [`${serverId} ${notice.key}`, notice]));
  const deliveries = waiting.map(({ aboutLogs, notice: old, ...row }) => {
    const { key, phase, headline, detail, ...rest } = old;
    const last = latest.get(`${row.serverId} ${key}`);
    const isOutdated = last !== old && [phase, last?.phase].includes('recovery');
    const notice = {
      ...rest,
      phase: isOutdated ? 'past' : phase,
      severity: ['health', 'silence'].includes(old.kind) ? 'critical' : 'warning',
      headline: toPlainText(headline) + (isOutdated ? ' (earlier, no longer so)' : ''),
      detail: toPlainText(detail),
      quiet: phase === 'recovery' && aboutLogs === 1,
    };
    return { ...row, notice: JSON.stringify(notice) };
  });
  for (const chunk of chunks(deliveries)) await db.insertInto('deliveries').values(chunk).execute();
  await db.schema.dropTable('alertOutbox').execute();
}

function toPlainText(markdown: string): string {
  return markdown.replace(/`([^`]*)`|<t:(\d{1,11}):\w>/g, (_, code: string | undefined, seconds: string) => {
    return code ?? `${new Date(Number(seconds) * 1000).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
  });
}
