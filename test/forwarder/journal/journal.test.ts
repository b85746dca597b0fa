import { appendFileSync, chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { ExportDecoder } from '../../../src/forwarder/journal/export-format.js';
import { EntryParser } from '../../../src/forwarder/journal/journal-entry.js';
import { scratchFolder } from '../../support/scratch.js';
import { setUpForwarder } from '../../support/sink.js';

/** Recorded from systemd 252, as a user's manager: a service that fails twice and hits its start limit. */
const CRASH_LOOP = readFileSync(new URL('fixtures/crash-loop.ndjson', import.meta.url), 'utf8');

/** An entry as `journalctl --output=export` prints it. */
function toExport(entry: Record<string, string>) {
  const fields = Object.entries(entry).flatMap(([name, value]) => {
    if (!/[\n\x1b]/.test(value)) return Buffer.from(`${name}=${value}\n`);
    const length = Buffer.alloc(8);
    length.writeUInt32LE(Buffer.byteLength(value));
    return [Buffer.from(`${name}\n`), length, Buffer.from(`${value}\n`)];
  });
  return Buffer.concat([...fields, Buffer.from('\n')]);
}

/** Prints the file `journal` beside it as journalctl would, or complains with the file `complaint`. */
const JOURNALCTL = `#!${process.execPath}
const toExport = ${toExport};
const fs = require('node:fs');
// The real one is ended by SIGPIPE, which Node ignores.
process.stdout.on('error', () => process.exit());
const option = (name) => process.argv.find((argument) => argument.startsWith('--' + name + '='))?.slice(name.length + 3);
const lines = () => fs.readFileSync(__dirname + '/journal', 'utf8').split('\\n').slice(0, -1);
const complaint = fs.readFileSync(__dirname + '/complaint', 'utf8');
if (complaint) { console.error(complaint); process.exit(1); }
const entries = lines().map((line) => JSON.parse(line));
if (option('field')) for (const entry of entries) console.log(entry[option('field')] ?? '');
else {
  let at = Math.max(entries.findIndex((entry) => entry.__CURSOR === option('cursor')), 0);
  const print = () => { for (const line of lines().slice(at)) { process.stdout.write(toExport(JSON.parse(line))); at++; } };
  print();
  if (process.argv.includes('--follow')) { const parent = process.ppid; setInterval(() => process.ppid === parent ? print() : process.exit(), 20); }
}`;

async function setUp(logs: object[], journal = '') {
  const bin = scratchFolder({ journalctl: JOURNALCTL, journal, complaint: '' });
  chmodSync(join(bin, 'journalctl'), 0o755);
  let count = 0;
  const append = (MESSAGE: unknown, fields: object = {}) => {
    const place = { __CURSOR: `i=${++count}`, __REALTIME_TIMESTAMP: `${Date.now()}000` };
    const entry = { ...place, _SYSTEMD_UNIT: 'shop.service', _STREAM_ID: 'a', PRIORITY: '6', MESSAGE, ...fields };
    appendFileSync(join(bin, 'journal'), `${JSON.stringify(entry)}\n`);
  };
  return { bin, append, forwarder: await setUpForwarder({ logs }, { PATH: bin }) };
}

test("systemd's recorded lines about a unit become facts", async () => {
  const { forwarder } = await setUp([{ journal: 'shop.service', startAt: 'beginning' }], CRASH_LOOP);
  await forwarder.start();
  const run = [{ kind: 'start' }, { kind: 'crash', exitCode: 3 }];
  await expect.poll(() => forwarder.facts('journal:shop')).toEqual([...run, ...run, { kind: 'gave-up' }]);
  await expect
    .poll(() => forwarder.messages())
    .toContain('java.lang.IllegalStateException: no stock\n\tat shop.Cart.add(Cart.java:7)');
  expect(forwarder.messages().join()).not.toContain('Startup finished');
});

test('the export format gives the same entries however it is cut', () => {
  const entries = [
    { MESSAGE: 'a=b', PRIORITY: '' },
    { MESSAGE: 'two\n\nA=1\n\n', _PID: '7' },
    { MESSAGE: '123456789\n' },
  ];
  const output = Buffer.concat(entries.map(toExport));
  const property = fc.property(fc.array(fc.nat(output.length), { size: 'large' }), (cuts) => {
    const decoder = new ExportDecoder();
    const ends = [...cuts, output.length].sort((a, b) => a - b);
    expect(ends.flatMap((end, at) => [...decoder.push(output.subarray(ends[at - 1], end))])).toEqual(entries);
  });
  fc.assert(property, { seed: 15 });
});

const EXITED = { MESSAGE_ID: '98e322203f7a4ed290d09fe03c09fe15', COMMAND: 'ExecStart' };

test.each([
  [
    { ...EXITED, EXIT_CODE: 'killed', EXIT_STATUS: '9' },
    { kind: 'crash', exitCode: 137 },
  ],
  [
    { ...EXITED, EXIT_CODE: 'exited', EXIT_STATUS: '143' },
    { kind: 'stop', exitCode: 143 },
  ],
  [{ ...EXITED, COMMAND: 'ExecReload', EXIT_CODE: 'exited', EXIT_STATUS: '1' }, undefined],
  [{ MESSAGE_ID: 'fe6faa94e7774663a0da52717891d8ef' }, { kind: 'oom-kill' }],
  [{ MESSAGE_ID: '7ad2d189f7e94e70a38c781354912448' }, { kind: 'stop' }],
  [{ MESSAGE_ID: '39f53479d3a045ac8e11786248231fbf', MESSAGE: 'Finished shop.service.' }, undefined],
  [{ MESSAGE_ID: 'fe6faa94e7774663a0da52717891d8ef', _PID: '77', _SYSTEMD_UNIT: 'shop.service' }, undefined],
])('from process 1, %j is the fact %j', (fields, fact) => {
  const parser = new EntryParser({ journal: 'shop', exclude: [], startAt: 'end', format: 'auto' }, []);
  const entry = {
    __CURSOR: 'i=1',
    __REALTIME_TIMESTAMP: '1',
    _PID: '1',
    UNIT: 'shop.service',
    MESSAGE: 'text',
    ...fields,
  };
  expect(parser.parse(entry)).toMatchObject({ source: 'journal:shop', lifecycle: fact });
});

test('levels, streams, long lines, bytes, identifiers and overlapping entries', async () => {
  const { append, forwarder } = await setUp([
    { journal: 'cron', name: 'jobs' },
    { journal: '*', exclude: 'ssh*' },
  ]);
  await forwarder.start();
  append('ERROR checkout failed');
  append('WARN from the text', { _STREAM_ID: 'b', PRIORITY: '3' });
  append('\tat shop.Cart.add(Cart.java:7)');
  append('from the priority', { _STREAM_ID: 'c', PRIORITY: '3' });
  append('주문 password=', { _STREAM_ID: 'd', _LINE_BREAK: 'line-max' });
  append('hunter2x \x1b[31mred\x1b[0m', { _STREAM_ID: 'd' });
  append('Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7\n', {
    _STREAM_ID: undefined,
    _PID: '9',
    PRIORITY: '2',
  });
  append('by hand', { _SYSTEMD_UNIT: 'session-4.scope', SYSLOG_IDENTIFIER: 'deploy' });
  append('nightly', { _SYSTEMD_UNIT: 'cron.service' });
  const noise = setInterval(() => append('left out', { _SYSTEMD_UNIT: 'sshd.service' }), 50);
  onTestFinished(() => clearInterval(noise));
  await expect
    .poll(() =>
      forwarder
        .events()
        .map(({ source, level, message }) => `${source} ${level} ${message}`)
        .sort(),
    )
    .toEqual([
      'jobs INFO nightly',
      'journal:deploy INFO by hand',
      'journal:shop ERROR ERROR checkout failed\n\tat shop.Cart.add(Cart.java:7)',
      'journal:shop ERROR Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7',
      'journal:shop ERROR from the priority',
      'journal:shop INFO 주문 password=[MASKED] red',
      'journal:shop WARN WARN from the text',
    ]);
});

test('resumes after kill -9, and counts suppressed and vacuumed entries once', async () => {
  const { bin, append, forwarder } = await setUp([{ journal: 'shop' }]);
  let daemon = await forwarder.start();
  append('INFO same');
  const notice = {
    MESSAGE_ID: 'a596d6fe7bfa4994828e72309e95d61e',
    _TRANSPORT: 'driver',
    _SYSTEMD_UNIT: undefined,
    _STREAM_ID: undefined,
  };
  append('Suppressed 12 messages from shop.service', notice);
  append('Suppressed 99 messages from other.service', notice);
  await expect.poll(() => forwarder.messages()).toHaveLength(2);
  await daemon.stop('SIGKILL');
  append('INFO same');
  daemon = await forwarder.start();
  await expect.poll(() => forwarder.messages()).toHaveLength(3);
  await daemon.stop();
  writeFileSync(join(bin, 'journal'), '');
  append('INFO after');
  await forwarder.start();
  await expect
    .poll(() => forwarder.messages().sort())
    .toEqual(['INFO after', 'INFO same', 'INFO same', 'Suppressed 12 messages from shop.service']);
  expect((await forwarder.status()).losses).toMatchObject([
    { reason: 'journal-suppressed', count: 1 },
    { reason: 'journal-vacuumed', count: 1 },
  ]);
});

test('a missing program, permission or unit comes with its fix', async () => {
  const bare = await setUpForwarder({ logs: [{ journal: 'shop' }] }, { PATH: scratchFolder() });
  expect((await bare.cli('check')).stdout).toMatch(/FAIL +logs +journal: shop: there is no journalctl on PATH; run/);

  const { bin, append, forwarder } = await setUp([{ journal: 'shop' }]);
  const problems = () =>
    forwarder.heartbeats
      .at(-1)
      ?.problems.map(({ kind, message }) => `${kind} ${message}`)
      .join();
  writeFileSync(join(bin, 'complaint'), 'No journal files were opened due to insufficient permissions.');
  await forwarder.start();
  expect(problems()).toMatch(/^logs .*add it to the group systemd-journal/);
  expect((await forwarder.cli('status')).stdout).toContain('systemd-journal');
  writeFileSync(join(bin, 'complaint'), '');
  await expect.poll(problems).toMatch(/no unit or syslog identifier in the journal matches/);
  append('INFO here');
  await expect.poll(problems).toBe('');
});
