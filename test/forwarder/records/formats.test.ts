import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { criLine, dockerLine, eventsOf, NOW } from './support.js';

// In the fixture, the line that starts a record has its level and time before the bar. A time is on 9 March 2026 unless
// it names the day, and "-" is the time of reading.
const fixture = readFileSync(new URL('fixtures/formats.txt', import.meta.url), 'utf8');

function parseSection(section: string) {
  const [name, ...rows] = section.trimEnd().split('\n');
  const records: { level: string; time: string; lines: string[] }[] = [];
  for (const row of rows) {
    const [, level, time, line] = /^(\w*) +([^ |]*) *\|(.*)$/.exec(row);
    if (level) records.push({ level, time, lines: [] });
    records.at(-1).lines.push(line);
  }
  return { name, records, lines: records.flatMap((record) => record.lines) };
}

const summary = (ts: number, level: string, message: string) => `${new Date(ts).toISOString()} ${level} ${message}`;
const read = (data: string) => eventsOf(data).map(({ ts, level, message }) => summary(ts, level, message));

describe.each(fixture.split(/^=== /m).slice(1).map(parseSection))('$name', ({ records, lines }) => {
  const expected = (untimed: number) =>
    records.map(({ level, time, lines }) => {
      const ts = time === '-' ? untimed : Date.parse(`2026-03-${time.includes('T') ? time : `09T${time}`}Z`);
      return summary(ts, level, lines.join('\n'));
    });

  test('is read with no settings', () => {
    expect(read(`${lines.join('\n')}\n`)).toEqual(expected(NOW));
  });

  test('is read the same as Windows saves it', () => {
    expect(read(`\ufeff\r\n${lines.join('\r\n')}\r\n\r\n`)).toEqual(expected(NOW));
  });

  test('is read the same with spaces at the ends of lines', () => {
    expect(read(`${lines.join('  \n')}\n`).map((event) => event.replace(/ +$/gm, ''))).toEqual(expected(NOW));
  });

  test("is read inside Docker's and CRI's files", () => {
    const time = '2026-03-10T11:00:00.5Z';
    expect(read(lines.map((line) => dockerLine(`${line}\n`, 'stderr', time)).join(''))).toEqual(
      expected(Date.parse(time)),
    );
    expect(read(lines.map((line) => criLine(line, 'stdout', 'F', time)).join(''))).toEqual(expected(Date.parse(time)));
  });
});
