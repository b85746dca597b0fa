import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { lines, type Rig, startRig, text } from '../../support/rig.js';

vi.mock('node:fs', { spy: true });

const remembered = (rig: Rig) => rig.parts.context.ledger.list('stream ').length;

test.each(['running', 'stopped'])('job folders that are deleted while %s leave the ledger', async (how) => {
  const rig = await startRig({ path: 'jobs/*/out.log', files: { 'jobs/steady/out.log': '' } });
  for (let job = 0; job < 20; job++) rig.write(lines(`job${job}`, 1), `jobs/${job}/out.log`);
  await rig.run();
  if (how === 'stopped') await rig.stop();
  for (let job = 0; job < 20; job++) rig.remove(`jobs/${job}`);
  if (how === 'stopped') await rig.start();
  await rig.run(how === 'running' ? 15_000 : 150_000);
  expect([rig.sent.length, remembered(rig), rig.losses]).toEqual([20, 1, []]);
});

test("a glob's files are remembered while all of them are away, as when their disk is not mounted", async () => {
  const rig = await startRig({ path: 'disk/logs/*.log', files: {} });
  rig.write(lines('before', 3), 'disk/logs/a.log');
  await rig.run();
  await rig.stop();
  rig.rename('disk', 'unmounted');
  await rig.start();
  await rig.pause(3_600_000);
  await rig.run();
  rig.rename('unmounted', 'disk');
  await rig.run();
  expect(rig.sent).toEqual(lines('before', 3));
});

test('hundreds of files that are deleted before their turn are all read', async () => {
  const rig = await startRig({ path: '*.log', files: {} });
  const names = Array.from({ length: 200 }, (_, index) => `job${index}x.log`);
  for (const name of names) rig.write([], name);
  await rig.poll();
  for (const name of names) {
    rig.append(lines(name, 2), name);
    rig.remove(name);
  }
  await rig.run(10_000);
  expect([rig.sent.length, rig.losses]).toEqual([400, []]);
});

test('a file that was written and deleted between two scans is counted, unless it was only renamed', async () => {
  const rig = await startRig({ path: '*.log', files: {} });
  for (const name of ['gone.log', 'draft.log', 'unrelated.txt']) {
    rig.write(lines(name, 1), name);
    rig.parts.tailer.noteWrite(rig.path(name));
  }
  rig.remove('gone.log');
  rig.remove('unrelated.txt');
  rig.rename('draft.log', 'final.log');
  await rig.run();
  expect([rig.sent, rig.losses]).toMatchObject([lines('draft.log', 1), [{ reason: 'file-gone', count: 1, bytes: 0 }]]);
});

test('events that arrive after the scan neither hide a loss nor count it twice', async () => {
  const rig = await startRig({ path: '*.log', files: {} });
  const notify = (...names: string[]) => names.map((name) => rig.parts.tailer.noteWrite(rig.path(name)));
  rig.write(lines('kept', 1), 'kept.log');
  notify('a.log', 'b.log');
  await rig.poll();
  notify('kept.log', 'a.log', 'b.log');
  await rig.run();
  expect([rig.sent, rig.losses]).toMatchObject([lines('kept', 1), [{ reason: 'file-gone', count: 2 }]]);
});

test('a closed file that grew and was deleted is counted as gone, also when a new file gets its inode', async () => {
  const files = Object.fromEntries(
    Array.from({ length: 140 }, (_, index) => [`idle${1000 + index}x.log`, 'INFO old\n']),
  );
  const rig = await startRig({ path: '*.log', files });
  await rig.run(30_000);
  // Files that are created in one tick of the file system's clock cannot be told apart by their birth.
  await sleep(10);
  rig.append(lines('unread', 1), 'idle1000x.log');
  rig.parts.tailer.noteWrite(rig.path('idle1000x.log'));
  rig.remove('idle1000x.log');
  rig.write(['INFO old', 'INFO new'], 'next.log');
  await rig.run();
  expect([rig.sent, rig.losses]).toMatchObject([['INFO old', 'INFO new'], [{ reason: 'file-gone', count: 1 }]]);
});

test.each([
  ['plain', 3],
  ['plain', 200],
  ['gzipped', 3],
])('daily files, %s, of %i lines: reads grow with their number, and the live log goes first', async (kind, size) => {
  const reads = [];
  for (const days of kind === 'plain' ? [60, 240] : [150, 600]) {
    const files = { 'app.log': text(lines('live', 2)) };
    for (let day = 0; day < days; day++) {
      const content = text(lines(`day${day}`, size));
      if (kind === 'plain') files[`app.log.${day + 1}`] = content;
      else files[`app.log.${day + 1}.gz`] = gzipSync(content);
    }
    vi.mocked(fs.readSync).mockClear();
    const rig = await startRig({ path: 'app.log*', startAt: 'beginning', files });
    await rig.run(3000);
    expect(rig.sent.slice(0, 2)).toContain(lines('live', 1)[0]);
    expect([rig.sent.length, rig.stored.length]).toEqual([days * size + 2, days * size + 2]);
    reads.push(vi.mocked(fs.readSync).mock.calls.length);
    await rig.close();
  }
  expect(reads[1]).toBeLessThan(5 * reads[0]);
});

test('finished files that are moved to a folder below are sent once, and their names may be used again', async () => {
  const rig = await startRig({ path: '*.log', files: {} });
  const written = [];
  for (let turn = 0; turn < 3; turn++) {
    const names = Array.from({ length: 20 }, (_, index) => `job${index}x.log`);
    for (const name of names) rig.write(lines(`${name} ${turn}`, 1), name);
    await rig.run();
    await rig.stop();
    for (const name of names) {
      rig.append(lines(`${name} ${turn}`, 1, 1), name);
      rig.rename(name, `done/${name}.${turn}`);
      written.push(...lines(`${name} ${turn}`, 2));
    }
    await rig.start();
    await rig.pause(600_000);
    await rig.run();
  }
  expect([rig.sent.toSorted(), rig.losses]).toEqual([written.sort(), []]);
});
