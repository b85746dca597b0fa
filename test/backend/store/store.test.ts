import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { releaseLeases, takeLease } from '../../../src/backend/store/leases.js';
import { openStore } from '../../../src/backend/store/store.js';
import { testStorage } from '../../support/backend.js';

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

test('a lease has one holder until it runs out or is released', async () => {
  const { store } = await open();
  const take = (holder: string, now: number) => takeLease(store, { name: 'job', holder, now, durationMs: 10 });
  expect([await take('a', 0), await take('b', 9), await take('a', 9), await take('b', 18)]).toEqual([
    true,
    false,
    true,
    false,
  ]);
  expect([await take('b', 19), await take('a', 20)]).toEqual([true, false]);
  await releaseLeases(store, 'b');
  expect(await take('a', 20)).toBe(true);
});
