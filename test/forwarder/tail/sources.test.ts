import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { findRotatedFrom } from '../../../src/forwarder/tail/rotated-names.js';
import { becomeOrdinaryUser } from '../../support/ordinary-user.js';
import { lines, Rig, startRig, text } from '../../support/rig.js';

const [old, fresh, later] = ['old', 'fresh', 'later'].map((name) => lines(name, 3));

function ordinaryRig(options: ConstructorParameters<typeof Rig>[0]) {
  const rig = new Rig(options);
  becomeOrdinaryUser(rig.folder);
  onTestFinished(() => rig.close());
  return rig;
}

test('start at end skips what is there, says how much, and keeps a half-written line whole', async () => {
  const rig = await startRig({ files: { 'app.log': `${text(old)}INFO half` } });
  rig.append(' and half\n');
  await rig.run();
  expect(rig.sent).toEqual(['INFO half and half']);
  expect(rig.logged).toEqual([expect.stringContaining(`skipped ${text(old).length} bytes`)]);
});

test('start at end, wrong files: one that appears later or while stopped is read from its start', async () => {
  const rig = await startRig({ path: '*.log', files: { 'a.log': text(old) } });
  rig.write(fresh, 'b.log');
  await rig.run();
  await rig.stop();
  rig.write(later, 'c.log');
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...fresh, ...later]);
});

test('the starting offset is saved at once, before anything is sent', async () => {
  const rig = await startRig({ files: { 'app.log': text(old) } });
  await rig.crash();
  rig.append(fresh);
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual(fresh);
});

test('start at beginning sends what the glob matches, gzipped too, and no other sibling', async () => {
  const files = { 'app.log': text(later), 'app.log.1.gz': gzipSync(text(fresh)), 'app.log.2': text(old) };
  const rig = await startRig({ path: 'app.{log,log.*.gz}', startAt: 'beginning', files });
  await rig.run();
  expect(rig.sent).toEqual([...fresh, ...later]);
});

test('a source added later starts at its end, and an edited glob repeats nothing', async () => {
  const rig = await startRig({ files: { 'app.log': '', 'other.log': text(old) } });
  rig.append(fresh);
  await rig.run();
  await rig.stop();
  rig.append(later);
  Object.assign(rig.config.logs[0] as object, { path: rig.path('*.log') });
  await rig.start();
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([[...fresh, ...later], []]);
});

test.each(['[prod]', '(old)', '{a,b}', 'with space!'])(
  'a glob and an exclusion under a folder named %s',
  async (name) => {
    const files = Object.fromEntries(
      ['a.log', 'deep/er/b.log', 'skip.log'].map((file) => [`${name}/${file}`, `${file}\n`]),
    );
    const rig = new Rig({
      path: `${name}/**/*.log`,
      startAt: 'beginning',
      files: { ...files, 'p/wrong.log': 'wrong\n' },
    });
    onTestFinished(() => rig.close());
    rig.config.logs[0]?.exclude.push(rig.path(`${name}/sk*.log`));
    await rig.start();
    await rig.run();
    expect(rig.sent.toSorted()).toEqual(['a.log', 'deep/er/b.log']);
  },
);

test('on a mount that sends no events, lines, rotations and new folders are found within seconds', async () => {
  const rig = await startRig({ path: '*/logs/app.log', files: { 'a/logs/app.log': '', 'b/readme': '' } });
  await rig.run(8000);
  const changes = [
    () => rig.append(old, 'a/logs/app.log'),
    () => [rig.rename('a/logs/app.log', 'a/logs/app.log.1'), rig.write(fresh, 'a/logs/app.log')],
    () => [fs.mkdirSync(rig.path('b/logs')), rig.write(later, 'b/logs/app.log')],
  ];
  for (const [index, change] of changes.entries()) {
    change();
    await rig.run(2000, false);
    expect(rig.sent).toEqual([old, fresh, later].slice(0, index + 1).flat());
  }
});

test('a glob that reaches the state folder does not send it', async () => {
  const rig = await startRig({ path: '**/*' });
  rig.append(fresh);
  await rig.run();
  expect([rig.sent, rig.problems]).toEqual([fresh, []]);
});

test('silence with no reason: each cause gets one warning, and the rest goes on', async () => {
  const rig = ordinaryRig({
    files: { 'app.log': '', 'closed/a.log': '', 'secret.log': '', 'a.log.xz': 'x', 'folder/a': '' },
  });
  execFileSync('mkfifo', [rig.path('pipe.log')]);
  fs.symlinkSync('nowhere', rig.path('dangling.log'));
  fs.chmodSync(rig.path('closed'), 0);
  fs.chmodSync(rig.path('secret.log'), 0);
  const causes = {
    'closed/*.log': /closed: permission denied.*folder/,
    'secret.log': /secret\.log: permission denied.*file/,
    'dangling.log': /dangling\.log: a dangling symbolic link/,
    'pipe.log': /pipe\.log: .*FIFO/,
    '*.txt': /\*\.txt: no file matches/,
    'missing/app.log': /app\.log: no such file/,
    'a.log.xz': /only plain and gzipped/,
    folder: /folder: a folder, not a file/,
  };
  const [source] = rig.config.logs;
  for (const path of Object.keys(causes)) rig.config.logs.push({ ...source, path: rig.path(path) });
  await rig.start();
  rig.append(fresh);
  await rig.run(10_000);
  fs.chmodSync(rig.path('closed'), 0o700);
  expect(rig.sent).toEqual(fresh);
  for (const cause of Object.values(causes)) expect(rig.warnings.filter((line) => cause.test(line))).toHaveLength(1);
  expect(rig.warnings).toHaveLength(rig.problems.length);
  expect(rig.problems).toHaveLength(Object.keys(causes).length);
});

test('stall after rotation: missing, then unreadable, then fine', async () => {
  const rig = await ordinaryRig({ files: { 'app.log': '' } }).start();
  rig.append(fresh);
  rig.rename('app.log', 'app.log.1');
  await rig.run();
  expect(rig.problems).toMatchObject([{ message: expect.stringContaining('no such file') }]);
  rig.write(later);
  fs.chmodSync(rig.path('app.log'), 0);
  await rig.run();
  expect(rig.problems).toMatchObject([{ message: expect.stringContaining('permission denied') }]);
  fs.chmodSync(rig.path('app.log'), 0o600);
  await rig.run();
  expect([rig.sent, rig.problems, rig.losses]).toEqual([[...fresh, ...later], [], []]);
});

test('files that are unreadable at the first start are still old once they can be read', async () => {
  const rig = ordinaryRig({ files: { 'app.log': text(old), 'app.log.1.gz': gzipSync('INFO older\n') } });
  fs.utimesSync(rig.path('app.log.1.gz'), 1e9, 1e9);
  for (const name of ['app.log', 'app.log.1.gz']) fs.chmodSync(rig.path(name), 0o200);
  await rig.start();
  rig.append(fresh);
  await rig.restart();
  for (const name of ['app.log', 'app.log.1.gz']) fs.chmodSync(rig.path(name), 0o600);
  await rig.run();
  expect(rig.sent).toEqual(fresh);
});

test('one file does not starve the rest: a new line passes a backlog, and idle files hold no descriptor', async () => {
  const idle = Object.fromEntries(Array.from({ length: 400 }, (_, index) => [`idle-${index}x.log`, 'INFO old\n']));
  const rig = await startRig({ path: '*.log', files: { ...idle, 'busy.log': '' } });
  rig.append(lines('backlog', 60_000), 'busy.log');
  await rig.poll();
  rig.append(fresh, 'idle-7x.log');
  await rig.run();
  expect(rig.sent).toHaveLength(60_003);
  expect(rig.sent.indexOf(fresh[1] as string)).toBeLessThan(15_000);
  await rig.restart();
  if (process.platform === 'linux') expect(fs.readdirSync('/proc/self/fd').length).toBeLessThan(200);
});

test.each([
  ['app.log.1', 'sure'],
  ['app.log.12.gz', 'sure'],
  ['app.log.gz', 'sure'],
  ['app.log-20270102', 'sure'],
  ['app.log.2027-01-02_13', 'sure'],
  ['app.log.2027-01-02.0123456789.tmp', 'sure'],
  ['app.2027-01-02.0.log', 'sure'],
  ['app-01-02-2027-1.log.gz', 'sure'],
  ['app20270102.log', 'sure'],
  ['app-1.log.gz', 'sure'],
  ['app-8080.log', 'maybe'],
  ['app.1.log', 'maybe'],
  ['app.log.old', 'maybe'],
  ['app-error.log', undefined],
  ['app-error.log.1', undefined],
  ['app-v2.log', undefined],
  ['application.log.1', undefined],
  ['app.log', undefined],
])('%s as a rotation of app.log: %s', (name, certainty) => {
  expect(findRotatedFrom(name, new Set(['app.log']))[0]?.[1]).toBe(certainty);
});
