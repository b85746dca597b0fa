import { AFTER_CLOCK, readMinute, type WrittenMinute } from './time-shapes.js';

/** A time as a line writes it. */
export interface Timestamp {
  start: number;
  end: number;
  /** Where the tens of seconds stand, if they and the digits after them alone can give another time; else -1. */
  secondsAt: number;
  /** Consecutive lines of one minute share this object. Absent for an epoch. */
  minute: WrittenMinute | undefined;
  /** Milliseconds into the minute, or the whole epoch. */
  ms: number;
}

/** A time further into a line belongs to its message. */
const HEADER_LENGTH = 200;
const LONGEST_DATE = 48;
const [COLON, COMMA, DOT, ZERO] = [58, 44, 46, 48];

/** Times without a full `hh:mm:ss`. The groups: what comes before, the date, the hour, the minute, the second. */
const TERSE_SHAPES = [
  /^(\[?)(\d{4}[-/]\d\d?[-/]\d\d?[T _]|\d{8}[ -])(\d\d?):(\d\d?)(?::(\d\d?))?(?!\d)/,
  /^(\[?)(\d{8}[T ._-]?|\d{6} )(\d\d)(\d\d)(\d\d)(?!\d)/,
  /^(\[?|.{1,100} )(\d{4}-\d\d-\d\d[T _-])(\d\d)[.-](\d\d)[.-](\d\d)(?![\d.]*[a-z])/,
];
const TERSE_START = /^(?:\[|- )?(?:\d{4}[-/]\d|\d{6})/;
/** Asking for digits here would take twice as long. */
const DASHED_TIME = /-..-..[T _-]..[.-]/;
const EPOCH = /^(\[|- |.{0,80}\b(?:audit|signal-handler )\()?(1\d{9}(?:\d{3}){0,3}(?:\.\d+)?|1\.\d+e\+09)(?![\w.-])/;

/** Reading a date takes a table of patterns, and nearly every line has the date and minute of the one before. */
let last: { before: string; after: string; lead: string; minute: WrittenMinute } | undefined;

function digitAt(line: string, index: number): number {
  const digit = index >= 0 && index < line.length ? line.charCodeAt(index) - ZERO : -1;
  return digit >= 0 && digit <= 9 ? digit : -1;
}

/** Of two digits that make 00 to 69; else negative. */
function pairAt(line: string, index: number): number {
  const tens = digitAt(line, index);
  const ones = digitAt(line, index + 1);
  return (tens | ones) < 0 || tens > 6 ? -1 : tens * 10 + ones;
}

/** Reads on from the seconds, taking the date from `last` when `known` says that it is the same. */
function readTimestamp(line: string, secondsAt: number, known: boolean): Timestamp | undefined {
  let ms = pairAt(line, secondsAt) * 1000;
  if (ms < 0) return undefined;
  let clockEnd = secondsAt + 2;
  const mark = digitAt(line, clockEnd + 1) < 0 ? 0 : line.charCodeAt(clockEnd);
  if (mark === DOT || mark === COMMA || mark === COLON) {
    let digit = digitAt(line, ++clockEnd);
    const first = clockEnd;
    for (let weight = 100; digit >= 0; weight = (weight / 10) | 0) {
      ms += digit * weight;
      digit = digitAt(line, ++clockEnd);
    }
    // After a colon it is a count, which some write without its leading zeros.
    if (mark === COLON && clockEnd - first < 3) ms += Number(line.slice(first, clockEnd)) - (ms % 1000);
  }
  AFTER_CLOCK.lastIndex = clockEnd;
  AFTER_CLOCK.test(line);
  const end = AFTER_CLOCK.lastIndex;
  if (known && last?.after.length === end - clockEnd && line.startsWith(last.after, clockEnd)) {
    return {
      start: secondsAt - last.before.length,
      end,
      secondsAt: mark === COLON ? -1 : secondsAt,
      minute: last.minute,
      ms,
    };
  }

  const hourAt = secondsAt - (digitAt(line, secondsAt - 6) < 0 ? 5 : 6);
  const hour = Number(line.slice(hourAt, secondsAt - 4));
  const minute = pairAt(line, secondsAt - 3);
  if (hour > 23 || minute > 59) return undefined;
  const after = line.slice(clockEnd, end);
  const { written, dateLength } = readMinute(
    line.slice(Math.max(hourAt - LONGEST_DATE, 0), hourAt),
    hour,
    minute,
    after,
  );
  const start = hourAt - dateLength;
  // Without a date, digits and colons around it make it an address, not a clock.
  if (written.dates.length === 0 && /[\w:]/.test(line.charAt(start - 1))) return undefined;
  if (start === 0 || dateLength > 0) {
    last = { before: line.slice(start, secondsAt), after, lead: line.charAt(start - 1), minute: written };
  }
  return { start, end, secondsAt: mark === COLON ? -1 : secondsAt, minute: written, ms };
}

function findClock(line: string): Timestamp | undefined {
  const repeated = last?.lead === '' && line.startsWith(last.before) && readTimestamp(line, last.before.length, true);
  if (repeated) return repeated;
  for (let colon = line.indexOf(':'); colon >= 0 && colon < HEADER_LENGTH; colon = line.indexOf(':', colon + 1)) {
    if (digitAt(line, colon - 1) < 0 || pairAt(line, colon + 1) < 0 || line[colon + 3] !== ':') continue;
    // In `2026:10:15:32` the year and the hour look like a clock's beginning.
    if (digitAt(line, colon - 3) >= 0 && digitAt(line, colon - 2) >= 0) continue;
    const secondsAt = colon + 4;
    const start = secondsAt - (last?.before.length ?? 0);
    const known =
      start > 0 && line[start - 1] === last?.lead && last !== undefined && line.startsWith(last.before, start);
    const stamp = readTimestamp(line, secondsAt, known);
    // After a dot, it is part of a file's name.
    if (stamp && line.charCodeAt(stamp.start - 1) !== DOT) return stamp;
  }
  return undefined;
}

/** Milliseconds for a count of seconds, milliseconds, microseconds or nanoseconds that falls in 2001 to 2286. */
export function epochMs(count: number): number | undefined {
  const ms = count < 1e11 ? count * 1e3 : count < 1e14 ? count : count < 1e17 ? count / 1e3 : count / 1e6;
  // The nudge keeps 1.001 s, which is 1000.9999 ms in floating point, from losing a millisecond.
  return ms >= 1e12 && ms < 1e13 ? Math.floor(ms + 0.0005) : undefined;
}

/** False spares a line the slow patterns. */
function mayHaveTerseTime(line: string): boolean {
  const header = line.slice(0, HEADER_LENGTH);
  return TERSE_START.test(header) || DASHED_TIME.test(header) || header.includes('(1') || header.includes('+09');
}

function findTerseTime(line: string): Timestamp | undefined {
  if (!mayHaveTerseTime(line)) return undefined;
  for (const shape of TERSE_SHAPES) {
    const match = shape.exec(line);
    if (!match) continue;
    const [terse, before, date = '', ...clock] = match;
    const spelled = `${before}${date.replace(/\D$/, '')} ${clock.map((part = '') => part.padStart(2, '0')).join(':')}`;
    const stamp = readTimestamp(spelled + line.slice(terse.length, HEADER_LENGTH), spelled.length - 2, false);
    if (stamp?.minute?.dates.length) return { ...stamp, end: stamp.end - spelled.length + terse.length, secondsAt: -1 };
  }
  const [epoch, before = '', count] = EPOCH.exec(line) ?? [];
  const ms = epochMs(Number(count));
  return epoch && ms ? { start: before.length, end: epoch.length, secondsAt: -1, minute: undefined, ms } : undefined;
}

/** The first time near the start of a line, in any known shape. */
export function findTime(line: string): Timestamp | undefined {
  const clock = findClock(line);
  return clock && (clock.start <= 1 || !TERSE_START.test(line)) ? clock : (findTerseTime(line) ?? clock);
}
