import * as fs from 'node:fs';
import { basename } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { lines, Rig, startRig, text } from '../../support/rig.js';

// Real I/O, into which a test may inject one fault.
vi.mock('node:fs', { spy: true });
const real = await vi.importActual<typeof fs>('node:fs');
afterEach(() => vi.resetAllMocks());

const [first, second, third] = ['first', 'second', 'third'].map((name) => lines(name, 4));
const trace = [
  '2027-01-02 10:00:00.000 ERROR failed',
  'java.lang.Error: boom',
  '\tat a.B.c(B.java:1)',
  '\tat d.E.f(E.java:2)',
];

function fillTheDisk() {
  vi.mocked(fs.writeFileSync).mockImplementation((file, data, options) => {
    if (typeof file !== 'number') return real.writeFileSync(file, data, options);
    real.writeSync(file, (data as Buffer).subarray(0, 9));
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  });
  return () => vi.mocked(fs.writeFileSync).mockReset();
}

test('truncation imagined: a stale size rewinds nothing', async () => {
  const rig = await startRig();
  rig.append(first);
  await rig.run();
  rig.append(second);
  const stale = (stats: fs.Stats) => Object.assign(stats, { size: typeof stats.size === 'bigint' ? 7n : 7 });
  vi.mocked(fs.statSync).mockImplementationOnce(((path, options) => stale(real.statSync(path, options))) as never);
  vi.mocked(fs.fstatSync).mockImplementationOnce(((fd, options) => stale(real.fstatSync(fd, options))) as never);
  await rig.run();
  expect([rig.sent, rig.losses]).toEqual([[...first, ...second], []]);
});

test('a descriptor that goes stale, as on NFS, is opened again', async () => {
  const rig = await startRig();
  rig.append(first);
  vi.mocked(fs.readSync).mockImplementationOnce(() => {
    throw Object.assign(new Error('stale file handle'), { code: 'ESTALE' });
  });
  await rig.run();
  expect([rig.sent, rig.warnings]).toEqual([first, []]);
});

test('history is not forgotten when a new log gets its inode and is renamed in mid-scan', async () => {
  const rig = await startRig({ files: { 'app.log': '', 'app.log.1': 'INFO history\n' } });
  rig.copy('app.log.1', 'app.log.2');
  rig.rename('app.log.1', 'app.log');
  rig.write(first);
  vi.mocked(fs.openSync).mockImplementationOnce(() => {
    throw Object.assign(new Error('no such file'), { code: 'ENOENT' });
  });
  await rig.run();
  expect(rig.sent).toEqual(first);
});

describe('offset saved too early', () => {
  test('kill -9 inside a trace gives one whole record', async () => {
    const rig = await startRig();
    rig.append([...first, ...trace.slice(0, 3)]);
    await rig.run(300);
    await rig.crash();
    rig.append(trace.slice(3));
    await rig.start();
    await rig.run();
    expect(rig.sent).toEqual([...first, trace.join('\n')]);
  });

  test.each(['crash', 'stop'] as const)('a %s inside a line gives one whole line', async (end) => {
    const rig = await startRig();
    rig.append(`${text(first)}2027-01-02 10:00:00.000 INFO half`);
    await rig.run(2000);
    await rig[end]();
    rig.append(' and half\n');
    await rig.start();
    await rig.run();
    expect(rig.sent).toEqual([...first, '2027-01-02 10:00:00.000 INFO half and half']);
  });

  test.each([
    ['a trace', text(trace.slice(0, 3)), text(trace.slice(3))],
    ['a line', 'INFO half', ' and half\n'],
  ])('kill -9 just after a timer sent part of %s gives that part once', async (_, part, remainder) => {
    const rig = await startRig();
    rig.answer = () => {
      rig.freeze();
      return 'lost';
    };
    rig.append(part);
    await rig.run(7000);
    await rig.crash();
    rig.answer = () => 200;
    rig.append(remainder);
    await rig.start();
    await rig.run();
    expect(rig.received).toHaveLength(3);
    expect(rig.stored.map((message) => message.trim())).toEqual([part.trim(), remainder.trim()]);
  });
});

const DAMAGE: Record<string, (file: string) => void> = {
  emptied: (file) => fs.truncateSync(file),
  zeroed: (file) => fs.writeFileSync(file, Buffer.alloc(fs.statSync(file).size)),
  cut: (file) => fs.truncateSync(file, fs.statSync(file).size >> 1),
  missing: (file) => fs.rmSync(file),
  'changed in one bit': (file) => {
    const content = fs.readFileSync(file);
    content[content.length >> 1] ^= 1;
    fs.writeFileSync(file, content);
  },
};

describe.each(Object.entries(DAMAGE))('damaged state: %s', (how, damage) => {
  test.each(['stop', 'crash'] as const)('the ledger, after a %s: repeats, and skips nothing', async (end) => {
    const rig = new Rig({ files: { 'app.log': '', 'app.log.2': 'INFO history\n' } });
    onTestFinished(() => rig.close());
    fs.utimesSync(rig.path('app.log.2'), 1e9, 1e9);
    await rig.start();
    rig.append(first);
    await rig.run();
    await rig[end]();
    rig.append(second);
    rig.rename('app.log', 'app.log.1');
    rig.write(third);
    damage(rig.path('state/ledger'));
    await rig.start();
    await rig.run();
    expect(new Set(rig.sent)).toEqual(new Set([...first, ...second, ...third]));
    expect(rig.warnings).toEqual([expect.stringMatching(/ledger is damaged.*may repeat/)]);
    expect(fs.existsSync(rig.path('state/ledger.damaged'))).toBe(how !== 'missing');
  });

  test('a spool file: its events are read from the log again', async () => {
    const rig = await startRig();
    rig.answer = () => 503;
    for (const records of [first, second, third]) {
      rig.append(records);
      await rig.run();
    }
    await rig.stop();
    for (const file of rig.stateFiles()) if (basename(file).startsWith('logs-')) damage(file);
    rig.answer = () => 200;
    await rig.start();
    await rig.run();
    expect([rig.stored.toSorted(), rig.losses]).toEqual([[...first, ...second, ...third], []]);
    expect(rig.warnings.at(-1)).toMatch(/logs-\d+\.v1 is damaged or missing/);
  });
});

test('a ledger cut after any line is a true earlier state', async () => {
  const rig = await startRig({ files: { 'app.log': 'INFO old\n' } });
  rig.append(first);
  await rig.run();
  await rig.crash();
  rig.append(second);
  const saves = fs.readFileSync(rig.path('state/ledger'), 'utf8').split(/(?<=\n)/);
  expect(saves.length).toBeGreaterThan(2);
  for (let count = 1; count <= saves.length; count++) {
    fs.writeFileSync(rig.path('state/ledger'), saves.slice(0, count).join(''));
    await rig.start();
    await rig.run();
    await rig.stop();
    expect(rig.stored).toEqual([...first, ...second]);
  }
});

test('a lost spool file whose log is gone too is counted', async () => {
  const rig = await startRig();
  rig.answer = () => 503;
  rig.append(first);
  await rig.run();
  await rig.stop();
  rig.remove('state/spool');
  rig.write([]);
  await rig.start();
  await rig.run();
  expect(rig.losses).toMatchObject([{ reason: 'file-truncated', bytes: text(first).length }]);
});

test('a full disk stops no delivery, is said once, and a reload repeats nothing', async () => {
  const rig = await startRig();
  const freeSpace = fillTheDisk();
  rig.append(first);
  await rig.run(10_000);
  expect(rig.sent).toEqual(first);
  expect(rig.warnings).toEqual([expect.stringMatching(/disk is full.*a restart may repeat/)]);

  rig.answer = () => 503;
  rig.append(second);
  rig.parts.delivery.sendSample('health', { eventId: 'kept' } as never);
  await rig.run();
  await rig.restart();
  rig.answer = () => 200;
  await rig.run(6000);
  expect(rig.sent).toEqual([...first, ...second]);
  expect(rig.accepted.filter(({ route }) => route === 'health')).toHaveLength(1);

  freeSpace();
  await rig.run();
  expect(rig.problems).toEqual([]);
  await rig.crash();
  await rig.start();
  await rig.run();
  expect(rig.sent).toEqual([...first, ...second]);
});

test('with a state folder that cannot be made, nothing is skipped', async () => {
  const rig = new Rig({ files: { 'app.log': text(first), state: 'a file is in the way' } });
  onTestFinished(() => rig.close());
  await rig.start();
  rig.append(second);
  await rig.run();
  await rig.restart();
  await rig.run();
  expect(rig.sent).toEqual([...first, ...second]);
  expect(rig.problems).toMatchObject([{ kind: 'state', message: expect.stringMatching(/set stateDir.*may repeat/) }]);
});
