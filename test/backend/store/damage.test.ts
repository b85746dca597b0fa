import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backUp } from '../../../src/backend/store/backup.js';
import { rebuildFile } from '../../../src/backend/store/repair.js';
import { closeSqlite, openSqlite, PAGE_BYTES, sqliteFile } from '../../../src/backend/store/sqlite.js';
import { listTroubles } from '../../../src/backend/store/troubles.js';
import { startTestBackend } from '../../support/backend.js';
import { zeroPages } from '../../support/damage.js';
import { scratchFolder } from '../../support/scratch.js';

const TABLES = {
  'with row ids': 'create table t (a integer, b integer, c text, d text, primary key (a, b, c))',
  clustered: 'create table t (a integer, b integer, c text, d text, primary key (a, b, c)) without rowid',
};

test.each(Object.entries(TABLES))('a repair loses only the rows of damaged pages, in a table %s', (_, create) => {
  const file = join(scratchFolder(), 'test.db');
  const database = openSqlite(file);
  database.exec(`pragma page_size = ${PAGE_BYTES}; ${create}; create index by_d on t (d);
    with recursive n(i) as (select 0 union all select i + 1 from n where i < 19999)
    insert into t select 1 + i / 5000, 1800000000000 + i / 3 * 60000, 'c' || (i % 3), printf('%080d', i) from n`);
  const leaves = database
    .prepare("select pageno, ncell from dbstat where name = 't' and pagetype = 'leaf' order by path")
    .all();
  const index = database.prepare("select pageno from dbstat where name = 'by_d' and pagetype = 'leaf'").get();
  closeSqlite(database);
  const damaged = [0, 40, 41, 44, 130, -1].map((position) => leaves.at(position));
  zeroPages(
    file,
    [index, ...damaged].map(({ pageno }) => pageno),
  );

  const result = rebuildFile(file);
  const expected = damaged.reduce((rows, { ncell }) => rows - ncell, 20_000);
  expect([...result.damaged]).toEqual(['t']);
  // A clustered table also keeps a row between each two pages, which only they lead to.
  expect(expected - result.rows).toBeLessThanOrEqual(create.includes('without') ? 2 * damaged.length : 0);
  const repaired = openSqlite(file);
  expect({
    ...repaired.prepare('select *, (select count(*) from t) as rows from pragma_integrity_check').get(),
  }).toEqual({
    integrity_check: 'ok',
    rows: result.rows,
  });
  closeSqlite(repaired);
});

test('a start on a backup records the time that it lacks, once', async () => {
  const [dataDir, restoredDir] = [scratchFolder(), scratchFolder()];
  const original = await startTestBackend({ dataDir });
  await original.register();
  const before = Date.now();
  backUp(dataDir, sqliteFile(restoredDir));
  await original.stop();

  await (await startTestBackend({ dataDir: restoredDir })).stop();
  const restored = await startTestBackend({ dataDir: restoredDir });
  const troubles = await listTroubles(restored.context.store.db, 0);
  expect(troubles).toMatchObject([{ kind: 'restore', message: expect.stringContaining('restored from a backup') }]);
  expect(troubles[0]?.startedAt).toBeGreaterThanOrEqual(before);
  expect(await listTroubles((await startTestBackend({ dataDir })).context.store.db, 0)).toEqual([]);
});
