import { type Kysely, sql } from 'kysely';
import { UserError } from '../../../common/errors.js';
import type { Database } from '../schema.js';
import type { Dialect, Store } from '../store.js';
import { createCoreTables } from './1-core.js';
import { createAlertTables } from './2-alerts.js';
import { createChatTables } from './3-chat.js';
import { createIncidentTables } from './4-incidents.js';
import { createGroupAliases } from './5-group-aliases.js';
import { createUpkeepTables } from './6-upkeep.js';
import { createRequestTables } from './7-requests.js';
import { createBlockTables } from './8-blocks.js';
import { createChannelTables } from './9-channels.js';
import { createRuleTables } from './10-rules.js';
import { createGrantTables } from './11-grants.js';
import { createActionTable } from './12-actions.js';
import { decodeHistograms } from './13-binary-histograms.js';
import { addFiveMinuteCounts } from './14-five-minute-counts.js';

/** The schema's version is the number of these that have run. Append only. */
const MIGRATIONS: ((db: Kysely<Database>, dialect: Dialect) => Promise<void>)[] = [
  createCoreTables,
  createAlertTables,
  createChatTables,
  createIncidentTables,
  createGroupAliases,
  createUpkeepTables,
  createRequestTables,
  createBlockTables,
  createChannelTables,
  createRuleTables,
  createGrantTables,
  createActionTable,
  decodeHistograms,
  addFiveMinuteCounts,
];

const MIGRATION_LOCK = 0x5d0c_0001;

/** One transaction under one lock, so that neither a crash nor several replicas starting at once leave half a schema. */
export async function migrate({ db, dialect }: Store): Promise<void> {
  await db.transaction().execute(async (transaction) => {
    if (dialect === 'postgres') {
      await requireUtf8(transaction);
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(transaction);
    }
    await sql`create table if not exists schema_versions (version integer primary key)`.execute(transaction);
    const { length: version } = (await sql`select version from schema_versions`.execute(transaction)).rows;
    if (version > MIGRATIONS.length) {
      throw new UserError(
        `The database has schema version ${version}, and this release knows up to ${MIGRATIONS.length}. ` +
          'Upgrade server-doctor-forwarder, or restore a backup.',
      );
    }
    for (const [index, migration] of MIGRATIONS.entries()) {
      if (index < version) continue;
      await migration(transaction, dialect);
      await sql`insert into schema_versions values (${index + 1})`.execute(transaction);
    }
  });
}

/** Any other encoding refuses some characters, and one such log line would hold up its server for ever. */
async function requireUtf8(db: Kysely<Database>): Promise<void> {
  const { rows } = await sql`select 1 where getdatabaseencoding() in ('UTF8', 'SQL_ASCII')`.execute(db);
  if (rows.length === 0) throw new UserError("The PostgreSQL database must be created with ENCODING 'UTF8'.");
}
