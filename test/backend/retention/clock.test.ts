import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { RunRecorder, timeAgo } from '../../../src/backend/store/clock.js';
import { createUpkeepTables } from '../../../src/backend/store/migrations/6-upkeep.js';
import { openStore } from '../../../src/backend/store/store.js';
import { startTestBackend, testStorage } from '../../support/backend.js';
import { DAY, HOUR, MINUTE, NOON, SECOND } from '../../support/quantities.js';

const AGE = 5 * MINUTE;
const TICK = 30 * SECOND;

test('through any jumps and restarts, nothing counts as old too soon, and a steady clock ages data exactly', async () => {
  const { db } = await openStore(await testStorage());
  onTestFinished(() => db.destroy());
  const step = fc.record({
    offset: fc.constantFrom(0, 0, 0, 30 * DAY, -30 * DAY, 9 * HOUR, 2 * MINUTE),
    restart: fc.boolean(),
    ticks: fc.integer({ min: 1, max: 8 }),
  });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
    await db.deleteFrom('clockRuns').execute();
    let recorder = new RunRecorder(db, TICK);
    let time = NOON;
    const stamps: { time: number; stamp: number }[] = [];
    for (const { offset, restart, ticks } of [...steps, { offset: 0, restart: false, ticks: AGE / TICK + 1 }]) {
      if (restart) recorder = new RunRecorder(db, TICK);
      for (let tick = 0; tick < ticks; tick++) {
        time += TICK;
        await recorder.tick(time + offset, time);
        stamps.push({ time, stamp: time + offset });
        const before = await timeAgo(db, AGE);
        expect(stamps.filter((row) => row.stamp < before && time - row.time < AGE)).toEqual([]);
      }
    }
    expect(await timeAgo(db, AGE)).toBe(time - AGE);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('an upgraded database keeps the age of its data', async () => {
  const backend = await startTestBackend({ now: () => NOON });
  await (await backend.register()).logs([{}]);
  await backend.stop();
  const { db, dialect } = await openStore(backend.context.options);
  onTestFinished(() => db.destroy());
  for (const table of ['clockRuns', 'backendTroubles']) await db.schema.dropTable(table).execute();
  await createUpkeepTables(db, dialect);
  await new RunRecorder(db, TICK).tick(NOON + 30 * DAY);
  expect(await timeAgo(db, 14 * DAY)).toBe(NOON - 14 * DAY);
});
