import type { Store } from './store.js';

export interface LeaseRequest {
  name: string;
  holder: string;
  now: number;
  durationMs: number;
}

/** Takes or renews the right to run a job that only one replica may run. Call it before each round of the job. */
export async function takeLease({ db }: Store, { name, holder, now, durationMs }: LeaseRequest): Promise<boolean> {
  const expiresAt = now + durationMs;
  const taken = await db
    .insertInto('leases')
    .values({ name, holder, expiresAt })
    .onConflict((conflict) =>
      conflict
        .column('name')
        .doUpdateSet({ holder, expiresAt })
        .where((eb) => eb.or([eb('leases.holder', '=', holder), eb('leases.expiresAt', '<=', now)])),
    )
    .returning('name')
    .executeTakeFirst();
  return taken !== undefined;
}

export async function releaseLeases({ db }: Store, holder: string): Promise<void> {
  await db.deleteFrom('leases').where('holder', '=', holder).execute();
}
