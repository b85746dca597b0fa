import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { lines, type Rig, startRig, text } from '../../support/rig.js';

const banner = lines(`banner ${'='.repeat(200)}`, 10);
const [first, rest, between, later, live] = ['first', 'rest', 'between', 'later', 'live'].map((name) => lines(name, 5));

/** A rig that has delivered `first` from app.log. */
async function caughtUp(options: Parameters<typeof startRig>[0] = {}) {
  const rig = await startRig(options);
  rig.append(first);
  await rig.run();
  expect(rig.sent).toEqual(first);
  return rig;
}

function shift(rig: Rig, nameOf: (n: number) => string) {
  for (let n = 5; n > 0; n--) if (fs.existsSync(rig.path(nameOf(n)))) rig.rename(nameOf(n), nameOf(n + 1));
  return nameOf(1);
}

const ROTATIONS: Record<string, (rig: Rig, turn: number) => void> = {
  rename: (rig) =>
    rig.rename(
      'app.log',
      shift(rig, (n) => `app.log.${n}`),
    ),
  copytruncate: (rig) =>
    rig.copy(
      'app.log',
      shift(rig, (n) => `app.log.${n}`),
    ),
  'rename and gzip': (rig) =>
    rig.gzip(
      'app.log',
      shift(rig, (n) => `app.log.${n}.gz`),
    ),
  "Logback's rollover": (rig, turn) => rig.gzip('app.log', `app.log.2027-01-02.${turn}.gz`),
  dateext: (rig, turn) => rig.rename('app.log', `app.log-2027010${turn + 1}`),
  'a date before the extension': (rig, turn) => rig.gzip('app.log', `app-2027-01-02T10-0${turn}-00.000.log.gz`),
  'a number before the extension': (rig) =>
    rig.rename(
      'app.log',
      shift(rig, (n) => `app.${n}.log`),
    ),
  "PM2's names": (rig, turn) => rig.copy('app.log', `app__2027-01-02_10-0${turn}-00.log`),
  "Log4j2's dated folders": (rig, turn) => rig.gzip('app.log', `2027-0${turn + 1}/app-0${turn + 1}-02-2027-1.log.gz`),
  "Logback's archived/": (rig, turn) => rig.rename('app.log', `archived/app-2027-01-02.${turn}.log`),
  olddir: (rig) =>
    rig.rename(
      'app.log',
      shift(rig, (n) => `old/app.log.${n}`),
    ),
  'olddir and copytruncate': (rig) =>
    rig.copy(
      'app.log',
      shift(rig, (n) => `old/app.log.${n}`),
    ),
  "svlogd's names": (rig, turn) =>
    rig.rename('app.log', ['@400000006b38e1a21c9f04dc.s', '@400000006b38ef0d0a1b2c3d.s'][turn]),
  "svlogd's names, with gzip": (rig, turn) => rig.gzip('app.log', `@400000006b38e1a${turn}1c9f04dc.s`),
  'a time before the name': (rig, turn) => rig.rename('app.log', `20270102-160${turn}-01-app.log`),
  'a reason after the time': (rig, turn) => rig.gzip('app.log', `app-2027-01-02T16-0${turn}-00.000-size.log.gz`),
};

describe.each(Object.entries(ROTATIONS))('rotation by %s', (_, rotate) => {
  test.each(['running', 'paused', 'stopped', 'killed'])(
    'twice while %s: the rest, then each generation',
    async (how) => {
      const files = { 'app.log': '', 'app.log.9': 'INFO old\n', 'app.log.2026-01-01.0.gz': gzipSync('INFO older\n') };
      const rig = await caughtUp({ files });
      if (how === 'stopped') await rig.stop();
      if (how === 'killed') await rig.crash();
      rig.append(rest);
      for (const [turn, generation] of [between, live].entries()) {
        rotate(rig, turn);
        rig.write(generation);
        if (how === 'running') await rig.poll();
      }
      if (!rig.isRunning) await rig.start();
      await rig.run(8000);
      await rig.restart();
      await rig.run();
      expect(rig.sent.toSorted()).toEqual([...first, ...rest, ...between, ...live].sort());
      // A generation's last record waits for quiet, as it does in any file.
      const early = (line: string) => !line.endsWith(' 4');
      expect(rig.sent.filter(early)).toEqual([...first, ...rest, ...between, ...live].filter(early));
      expect(new Set(rig.received.map(({ source }) => source))).toEqual(new Set([rig.path('app.log')]));
      expect([rig.losses, rig.warnings]).toEqual([[], []]);
    },
  );
});

test('rotated while behind: a full spool waits, and the siblings are the buffer', async () => {
  const rig = await startRig({ config: { spoolMaxBytes: 1000 } });
  rig.answer = () => 503;
  const generations = ['a', 'b', 'c'].map((name) => lines(name, 9000));
  for (const [turn, generation] of generations.entries()) {
    rig.append(generation);
    await rig.run(1000);
    ROTATIONS["Logback's rollover"]?.(rig, turn);
    rig.write([]);
  }
  await rig.restart();
  rig.answer = () => 200;
  await rig.run(10_000);
  expect(rig.sent).toEqual(generations.flat());
});

test('a link that is swapped twice while stopped', async () => {
  const rig = await startRig({ path: 'current', files: { 'logs/web-7.log': 'INFO old\n', 'logs/web-8.log': '' } });
  fs.utimesSync(rig.path('logs/web-7.log'), 1e9, 1e9);
  rig.link('logs/web-8.log', 'current');
  rig.append(first, 'current');
  await rig.run();
  await rig.stop();
  rig.append(rest, 'current');
  rig.write(between, 'logs/web-9.log');
  rig.write(live, 'logs/web-10.log');
  rig.link('logs/web-10.log', 'current');
  await rig.start();
  await rig.run();
  expect(rig.sent.toSorted()).toEqual([...first, ...rest, ...between, ...live].sort());
});

test("a link's target is rotated in its own folder, as in Kubernetes", async () => {
  const rig = await startRig({ path: 'containers/*.log', files: { 'pods/0.log': '', 'containers/.keep': '' } });
  fs.symlinkSync(rig.path('pods/0.log'), rig.path('containers/shop.log'));
  await rig.run();
  await rig.stop();
  rig.append(rest, 'pods/0.log');
  rig.gzip('pods/0.log', 'pods/0.log.20270102-101010.gz');
  rig.write(live, 'pods/0.log');
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...rest, ...live]);
});

test('neighbours that are no rotations are never sent, also when they appear during one', async () => {
  const rig = await caughtUp();
  await rig.stop();
  const neighbours = [
    'app-2.log',
    'app2.log',
    'app-error.log',
    'app.log.bak',
    'app.log.lck',
    'app.logger.1',
    'myapp.log.1',
  ];
  for (const name of neighbours) rig.write(lines(name, 2), name);
  rig.rename('app.log', 'app.log.1');
  rig.write(live);
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...first, ...live]);
});

test('history stays history when it is renamed, gzipped or gunzipped', async () => {
  const rig = await startRig({
    files: { 'app.log': '', 'app.log.1': 'INFO old\n', 'app.log.2.gz': gzipSync('INFO older\n') },
  });
  await rig.stop();
  rig.gzip('app.log.1', 'app.log.4.gz');
  rig.write(['INFO older'], 'app.log.5');
  rig.remove('app.log.2.gz');
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([]);
});

test('inode reused: other content in the same file is all new', async () => {
  const rig = await caughtUp();
  await rig.stop();
  rig.write([...later, ...live]);
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...first, ...later, ...live]);
  expect(rig.losses).toMatchObject([{ reason: 'file-truncated', count: 1, bytes: 0 }]);
});

test.each(['running', 'stopped'])('inode changed while %s: only what was appended is sent', async (how) => {
  const rig = await caughtUp();
  if (how === 'stopped') await rig.stop();
  rig.copy('app.log', 't');
  rig.rename('t', 'app.log');
  rig.append(['INFO one more']);
  if (how === 'stopped') await rig.start();
  await rig.run(8000);
  expect([rig.sent, rig.losses]).toEqual([[...first, 'INFO one more'], []]);
});

test('same beginning: two files that share a banner are both sent in full', async () => {
  const rig = await startRig({ path: '*.log', files: {} });
  rig.write(banner, 'a.log');
  rig.write(banner, 'b.log');
  await rig.run();
  rig.append(first, 'a.log');
  rig.append(later, 'b.log');
  await rig.run();
  expect(rig.sent.toSorted()).toEqual([...banner, ...banner, ...first, ...later].sort());
});

test.each(Object.keys(ROTATIONS))('same beginning: generations that share a banner, by %s', async (name) => {
  const rig = await startRig();
  rig.append([...banner, ...first]);
  await rig.run();
  await rig.stop();
  for (const [turn, generation] of [between, live].entries()) {
    ROTATIONS[name]?.(rig, turn);
    rig.write([...banner, ...generation]);
  }
  await rig.start();
  await rig.run();
  expect(rig.sent.toSorted()).toEqual([...banner, ...banner, ...banner, ...first, ...between, ...live].sort());
});

test('tiny file: sent at once, and never again', async () => {
  const rig = await startRig();
  rig.append('tiny\n');
  await rig.run(1000);
  expect(rig.sent).toEqual(['tiny']);
  const more = lines('more', 150);
  rig.append(more);
  await rig.run();
  await rig.restart();
  await rig.run();
  expect(rig.sent).toEqual(['tiny', ...more]);
});

test.each(['app.log.1', 'app.log.old', 'archive/elsewhere'])(
  'the writer keeps the file renamed to %s',
  async (name) => {
    const rig = await caughtUp({ files: { 'app.log': '', 'archive/.keep': '' } });
    rig.rename('app.log', name);
    rig.write([]);
    await rig.run(20_000);
    rig.append(rest, name);
    rig.append(live);
    await rig.run();
    expect(rig.sent.toSorted()).toEqual([...first, ...rest, ...live].sort());
  },
);

test('the writer keeps the file that was gzipped and deleted', async () => {
  const rig = await caughtUp();
  const writer = fs.openSync(rig.path('app.log'), 'a');
  rig.gzip('app.log', 'app.log.1.gz');
  rig.write([]);
  await rig.run(2000);
  fs.writeSync(writer, text(rest));
  fs.closeSync(writer);
  await rig.run(20_000);
  expect([rig.sent, rig.losses]).toEqual([[...first, ...rest], []]);
});

test('a file that is away for an hour and comes back goes on where it was', async () => {
  const rig = await caughtUp();
  await rig.stop();
  rig.rename('app.log', 'unmounted');
  await rig.start();
  await rig.pause(3_600_000);
  await rig.run();
  rig.rename('unmounted', 'app.log');
  rig.append(rest);
  await rig.run();
  expect(rig.sent).toEqual([...first, ...rest]);
});

test('one file under two names: a rename, a half-made copy, a link and a gzip repeat nothing', async () => {
  const rig = await caughtUp({ path: 'app.log*' });
  const content = Buffer.from(text(first));
  const packed = gzipSync(content);
  const steps = [
    () => fs.symlinkSync('app.log', rig.path('app.log.link')),
    () => rig.write([], 'app.log.copy'),
    () => fs.writeFileSync(rig.path('app.log.copy'), content.subarray(0, 50)),
    () => fs.appendFileSync(rig.path('app.log.copy'), content.subarray(50)),
    () => fs.linkSync(rig.path('app.log'), rig.path('app.log.hard')),
    () => rig.remove('app.log.hard'),
    () => rig.rename('app.log', 'app.log.1'),
    () => rig.write(live),
    () => fs.writeFileSync(rig.path('app.log.1.gz'), packed.subarray(0, 1)),
    () => fs.appendFileSync(rig.path('app.log.1.gz'), packed.subarray(1, 40)),
    () => fs.appendFileSync(rig.path('app.log.1.gz'), packed.subarray(40)),
    () => rig.remove('app.log.1'),
    () => rig.restart(),
  ];
  for (const step of steps) {
    await step();
    await rig.run(7000);
  }
  expect(rig.sent).toEqual([...first, ...live]);
});

test('a half-written gzip waits, and then gives the unread rest', async () => {
  const rig = await caughtUp();
  await rig.stop();
  const packed = gzipSync(text([...first, ...rest]));
  rig.remove('app.log');
  fs.writeFileSync(rig.path('app.log.1.gz'), packed.subarray(0, -10));
  await rig.start();
  await rig.run(20_000);
  fs.appendFileSync(rig.path('app.log.1.gz'), packed.subarray(-10));
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([[...first, ...rest], []]);
});

test.each([3, 5, 9])('truncation missed: five lines are replaced by %i between two looks', async (count) => {
  const rig = await caughtUp();
  const replacement = lines('fresh', count);
  rig.write(replacement);
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([[...first, ...replacement], []]);
});

test('the same lines after a truncation that was seen are new events', async () => {
  const rig = await caughtUp();
  rig.write([]);
  await rig.poll();
  rig.write(first);
  await rig.run();
  expect(rig.stored).toEqual([...first, ...first]);
});

test("copytruncate's copy may end before what we have sent", async () => {
  const rig = await startRig();
  const many = lines('many', 200);
  rig.append([...many, ...rest]);
  await rig.run();
  await rig.stop();
  rig.write(many, 'app.log.1');
  rig.write(live);
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...many, ...rest, ...live]);
});

test('a copy of a few lines that ends early is recognised while running', async () => {
  const rig = await caughtUp();
  rig.write(first.slice(0, 3), 'app.log.1');
  rig.write(live);
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([[...first, ...live], []]);
});

test('hole of NULs: a writer that does not append gives its lines alone, truncation after truncation', async () => {
  const rig = await caughtUp();
  const writer = fs.openSync(rig.path('app.log'), 'r+');
  for (const [index, generation] of [later, live].entries()) {
    fs.ftruncateSync(writer);
    fs.writeSync(writer, text(generation), (index + 1) * 10_000_000);
    await rig.run();
  }
  fs.closeSync(writer);
  expect(rig.sent).toEqual([...first, ...later, ...live]);
});

test('lines written just before a deletion are read through the open file', async () => {
  const rig = await startRig();
  rig.append(first);
  rig.remove('app.log');
  rig.write(live);
  await rig.run(10_000);
  expect([rig.sent.toSorted(), rig.losses]).toEqual([[...first, ...live], []]);
});

test('what is really gone is counted once, with its size and a warning', async () => {
  const rig = await caughtUp({ config: { spoolMaxBytes: 0 } });
  rig.answer = () => 503;
  rig.append(rest);
  await rig.run();
  await rig.crash();
  rig.remove('app.log');
  await rig.start();
  await rig.run();
  await rig.restart();
  await rig.run();
  expect(rig.losses).toMatchObject([{ reason: 'file-gone', count: 1, bytes: text(rest).length }]);
  expect(rig.warnings.filter((line) => /app\.log was deleted.*180 B not yet sent are lost/.test(line))).toHaveLength(1);
});

test('under a glob of dated names, a log that came and was gzipped during a stop is sent, and older ones are not', async () => {
  const files = { 'app-2026-12-31.log.gz': gzipSync('INFO older\n'), 'app-2027-01-01.log': '' };
  const rig = await startRig({ path: 'app-*.log', files });
  rig.config.logs[0]?.exclude.push(rig.path('app-debug*.log'));
  rig.append(first, 'app-2027-01-01.log');
  await rig.run();
  await rig.stop();
  rig.append(rest, 'app-2027-01-01.log');
  rig.write(between, 'app-2027-01-02.log');
  rig.write(later, 'app-debug.log');
  for (const name of ['2027-01-01', '2027-01-02', 'debug']) rig.gzip(`app-${name}.log`);
  rig.write(live, 'app-2027-01-03.log');
  await rig.start();
  await rig.run(200_000);
  await rig.restart();
  await rig.run();
  expect([rig.sent.toSorted(), rig.losses]).toEqual([[...first, ...rest, ...between, ...live].sort(), []]);
});

test.each(['running', 'stopped'])('under **/*.log, a rollover to a dated folder while %s is sent once', async (how) => {
  const rig = await caughtUp({
    path: '**/*.log',
    files: { 'app.log': '', '2026-12/app-12-31-2026-1.log.gz': gzipSync('INFO old\n') },
  });
  if (how === 'stopped') await rig.stop();
  rig.append(rest);
  for (const [turn, generation] of [between, live].entries()) {
    rig.gzip('app.log', `2027-01/app-01-02-2027-${turn}.log.gz`);
    rig.write(generation);
    if (how === 'running') await rig.run(8000);
  }
  if (how === 'stopped') await rig.start();
  await rig.run(8000);
  await rig.restart();
  await rig.run();
  expect([rig.sent.toSorted(), rig.losses]).toEqual([[...first, ...rest, ...between, ...live].sort(), []]);
  expect(new Set(rig.received.map(({ source }) => source))).toEqual(new Set([rig.path('app.log')]));
});

test.each(['**/*.log', '**/*'])('under %s, a gzip with a name of any kind is sent once', async (path) => {
  const rig = await caughtUp({ path });
  rig.append(rest);
  rig.gzip('app.log', 'rolled/1798905600.log.gz');
  rig.write(live);
  await rig.run(20_000);
  await rig.restart();
  await rig.run();
  expect([rig.sent.toSorted(), rig.losses]).toEqual([[...first, ...rest, ...live].sort(), []]);
});

test("a search takes neither an archive's older files nor those of a neighbour", async () => {
  const rig = await startRig({
    path: 'app-1.log',
    files: { 'app-1.log': '', 'archive/app-1-2026-12-31.log': 'INFO old\n' },
  });
  fs.utimesSync(rig.path('archive/app-1-2026-12-31.log'), 1e9, 1e9);
  rig.append(banner, 'app-1.log');
  await rig.run();
  await rig.stop();
  rig.append(rest, 'app-1.log');
  for (const name of ['archive/app-2-2027-01-01.log', 'archive/app-12-2027-01-01.log', 'errors.log']) {
    rig.write(name === 'errors.log' ? [...banner, ...rest, ...later] : later, name);
  }
  rig.gzip('app-1.log', 'archive/app-1-2027-01-01.log.gz');
  rig.write(live, 'app-1.log');
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...banner, ...rest, ...live]);
});

test.each(["Log4j2's dated folders", "svlogd's names", 'olddir'])(
  'a log last seen empty is found after %s',
  async (name) => {
    const rig = await startRig();
    await rig.stop();
    // Files that are created in one tick of the file system's clock cannot be told apart by their birth.
    await sleep(10);
    rig.append(first);
    ROTATIONS[name]?.(rig, 0);
    rig.write(live);
    await rig.start();
    await rig.run();
    expect(rig.sent.toSorted()).toEqual([...first, ...live]);
  },
);

test.each(['xz', 'zst'])('a rest that is only in a .%s file is counted as lost', async (extension) => {
  const rig = await caughtUp();
  await rig.stop();
  rig.write(['packed'], `app.log.1.${extension}`);
  rig.write(live, 'new');
  rig.rename('new', 'app.log');
  await rig.start();
  await rig.run();
  expect([rig.sent, rig.losses]).toMatchObject([[...first, ...live], [{ reason: 'file-gone', count: 1 }]]);
  expect(rig.warnings).toEqual([expect.stringContaining('plain or gzipped')]);
});
