import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { releaseLeases, takeLease } from '../../../src/backend/store/leases.js';
import { openStore } from '../../../src/backend/store/store.js';
import { testStorage } from '../../support/backend.js';
import { HOUR } from '../../support/quantities.js';

async function open() {
  const storage = await testStorage();
  const store = await openStore(storage);
  onTestFinished(() => store.db.destroy());
  return { storage, store };
}

test('refuses a database from a later release', async () => {
  const { storage, store } = await open();
  await sql`insert into schema_versions values (999)`.execute(store.db);
  await expect(openStore(storage)).rejects.toThrow(/schema version .* Upgrade/);
});

test('a lease has one holder until it runs out, is released, or proves to come from a fast clock', async () => {
  const { store } = await open();
  const take = (holder: string) => takeLease(store, { name: 'job', holder, durationMs: HOUR });
  const moveClock = (ms: number) => sql`update leases set expires_at = expires_at - ${ms}`.execute(store.db);
  expect([await take('a'), await take('b'), await take('a'), await take('b')]).toEqual([true, false, true, false]);
  await moveClock(HOUR);
  expect([await take('b'), await take('a')]).toEqual([true, false]);
  await releaseLeases(store, 'b');
  expect(await take('a')).toBe(true);
  await moveClock(-9 * HOUR);
  expect([await take('b'), await take('a')]).toEqual([true, false]);
});
