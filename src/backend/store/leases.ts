import { sql } from 'kysely';
import type { Store } from './store.js';

export interface LeaseRequest {
  name: string;
  holder: string;
  durationMs: number;
}

/** The one clock that all replicas share. */
const DATABASE_TIME = {
  sqlite: sql<number>`cast(unixepoch('subsec') * 1000 as integer)`,
  postgres: sql<number>`cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`,
};

/** Takes or renews the right to run a job that only one replica may run. Call it before each round of the job. */
export async function takeLease({ db, dialect }: Store, { name, holder, durationMs }: LeaseRequest): Promise<boolean> {
  const now = DATABASE_TIME[dialect];
  const expiresAt = sql<number>`${now} + ${sql.lit(durationMs)}`;
  const taken = await db
    .insertInto('leases')
    .values({ name, holder, expiresAt })
    .onConflict((conflict) =>
      conflict
        .column('name')
        .doUpdateSet({ holder, expiresAt })
        .where((eb) =>
          eb.or([
            eb('leases.holder', '=', holder),
            eb('leases.expiresAt', '<=', now),
            // It outlasts a new one only if it was taken under a clock that has since been set back.
            eb('leases.expiresAt', '>', expiresAt),
          ]),
        ),
    )
    .returning('name')
    .executeTakeFirst();
  return taken !== undefined;
}

export async function releaseLeases({ db }: Store, holder: string): Promise<void> {
  await db.deleteFrom('leases').where('holder', '=', holder).execute();
}
