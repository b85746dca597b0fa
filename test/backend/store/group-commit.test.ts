import { expect, onTestFinished, test } from 'vitest';
import { inGroupCommit } from '../../../src/backend/store/group-commit.js';
import { openStore } from '../../../src/backend/store/store.js';
import { scratchFolder } from '../../support/scratch.js';

test('writes of one turn share a transaction, and a failing one takes no other with it', async () => {
  const { db } = await openStore({ dataDir: scratchFolder() });
  onTestFinished(() => db.destroy());
  const write = (name: string) =>
    inGroupCommit(db, async (transaction) => {
      await transaction.insertInto('leases').values({ name, holder: '', expiresAt: 0 }).execute();
      if (name === 'broken') throw new Error(name);
      return transaction;
    });
  expect(new Set(await Promise.all([write('a'), write('b')])).size).toBe(1);

  const outcomes = await Promise.allSettled([write('c'), write('broken'), write('d')]);
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  const rows = await db.selectFrom('leases').select('name').orderBy('name').execute();
  expect(rows.map(({ name }) => name)).toEqual(['a', 'b', 'c', 'd']);
});
