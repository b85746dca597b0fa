import type { Level } from '../protocol/wire.js';
import { toByteText } from './byte-text.js';
import { type Fields, jsonFields, levelOfFields, logfmtFields, TIME_KEYS, timeOfFields } from './fields.js';
import { readLeadingJson } from './leading-json.js';
import { levelOfStatus, levelOfWord } from './level.js';
import { bareRequestStatus, commonLogStatus, ltsvFields, readOutcome } from './request.js';
import { levelAfterTime, levelOfText } from './text-level.js';
import { findTime, type Timestamp } from './time.js';
import { isOrdinary } from './trace-rules.js';

export type Syntax = 'text' | 'access' | 'json' | 'logfmt';

/** What a line says of itself. It depends on no other line, so a file may mix formats and a replay may start anywhere. */
export interface ParsedLine {
  syntax: Syntax;
  stamp: Timestamp | undefined;
  level: Level | undefined;
  /** If not 0, no character past this many has any say in the reading. */
  headerLength: number;
}

/** The one reading of every line that has no time, no level and no request, and that no trace rule knows. */
export const ORDINARY_LINE: ParsedLine = { syntax: 'text', stamp: undefined, level: undefined, headerLength: 0 };

const NO_BREAK_SPACE = toByteText('\u00a0');
/** The one in Java's Spanish `P. M.` belongs to the time. */
const PASTED_SPACE = new RegExp(`(?<![AP]\\.)${NO_BREAK_SPACE}`, 'g');
const JSON_START = /^[ \t]*\{[ \t\n]*"/;
const LOGFMT_START = /^[A-Za-z_@][\w.-]{0,40}=[^ ]* .*?=/;
/** Before a time, these make it part of a message: a sentence, a quoted value, a call or a list. */
const MESSAGE_BEFORE =
  /(?:^| )[A-Za-z][a-z]+ [a-z]+[ :]|(?:^| )(?:at|on|since|until|from|to|is|of|by|for) $|[^ ]\(|. ?[('"]$|[=<>,] $|\{"/;
const KEY_BEFORE = /(?<![\w@.])([\w@.]+)(?:=|: +)["[]?$/;
/** What PM2, `docker logs -t`, syslog or Heroku write between the time and each line of a trace. */
const AFTER_TIME = /\]?(?::| (?:[^ ]+ )?[\w./-]+(?:\[[\w.]+\]|(?<=[a-z\d])(?=:)):)? ?/y;
/** Rails puts it before every line of a request. */
const REQUEST_ID = /^\[[\da-f-]{36}\] ?/y;
const PHP_FPM_RELAY = 'NOTICE: PHP message: ';
/** `web-1  | ` from docker compose, `0|api  | ` from PM2. */
const TAG = /^(?:([a-z][\w.-]{0,62})|\d{1,3}\|[\w.-]{1,40}) +\|(?: |$)/;

export function tagOf(line: string): string {
  const match = line.includes('|') ? TAG.exec(line) : null;
  return match && !levelOfWord(match[1] ?? '') ? match[0] : '';
}

/** A line without the time, the host and tag, or the request's id before it. */
export function messageOf(line: string, { stamp }: Pick<ParsedLine, 'stamp'>): string {
  if (!stamp) {
    REQUEST_ID.lastIndex = 0;
    return line[0] === '[' && REQUEST_ID.test(line) ? line.slice(REQUEST_ID.lastIndex) : line;
  }
  AFTER_TIME.lastIndex = stamp.end;
  AFTER_TIME.test(line);
  const message = line.slice(AFTER_TIME.lastIndex);
  // rsyslog writes a tab in octal.
  return message[0] === '#' ? message.replace(/^(?:#011)+/, '\t') : message;
}

/** A process manager or syslog may have put its own header before a line that has one. */
function innerLevel(line: string, stamp: Timestamp): Level | undefined {
  const json = line.indexOf(' {"', stamp.end);
  if (json >= 0 && (json === stamp.end || line[json - 1] === ':')) return levelOfFields(jsonFields(line.slice(json)));
  const message = messageOf(line, { stamp });
  const inner = /^[[A-Z]?\d\d/.test(message) ? findTime(message) : undefined;
  return inner && inner.start <= 1 ? levelOfText(message, inner)?.level : undefined;
}

function isHeaderTime(line: string, stamp: Timestamp): boolean {
  if (stamp.start === 0) return true;
  const before = line.slice(0, stamp.start);
  if (stamp.minute === undefined || before.length === 1 || before.endsWith(' REPORT==== ')) return true;
  if (stamp.minute.dates.length === 0 && !/^(?:[^ ]+ +)?\[?$/.test(before)) return false;
  if (before.endsWith('[') && !/[a-z]{2} [a-z]+ \[$/.test(before.replace(/\{.*\}/, ''))) return true;
  // A program's name, as Go's log prefix puts it, unless the time is all that follows.
  if (/^[a-z][\w-]*: $/.test(before) && line.length > stamp.end + 1) return true;
  const key = '=:"['.includes(before.trimEnd().slice(-1)) ? KEY_BEFORE.exec(before)?.[1]?.toLowerCase() : undefined;
  if (key) return before.length < 40 && key !== 'date' && (TIME_KEYS.includes(key) || levelOfWord(key) !== undefined);
  return !MESSAGE_BEFORE.test(before);
}

function readFields(syntax: Syntax, fields: Fields): ParsedLine {
  return { syntax, stamp: timeOfFields(fields), level: levelOfFields(fields), headerLength: 0 };
}

export function readLogfmt(line: string): ParsedLine {
  return readFields('logfmt', logfmtFields(line));
}

export function readText(line: string): ParsedLine {
  // A log that was pasted from a web page has no-break spaces.
  const spaced = line.includes(NO_BREAK_SPACE) ? line.replace(PASTED_SPACE, ' ') : line;
  if (spaced !== line) return { ...readText(spaced), headerLength: 0 };
  const found = findTime(line);
  const startsWithTime = found?.start === (line[0] === '[' ? 1 : 0);
  const first = startsWithTime ? levelAfterTime(line, found) : undefined;
  if (first) return { syntax: 'text', stamp: found, level: first.level, headerLength: first.headerLength };
  const status = found && found.start > 0 ? commonLogStatus(line, found.end) : 0;
  if (status) return { syntax: 'access', stamp: found, level: levelOfStatus(status), headerLength: 0 };
  const stamp = found && isHeaderTime(line, found) ? found : undefined;
  const stated = levelOfText(line, stamp);
  const level = stated?.level ?? (stamp && innerLevel(line, stamp));
  if (level) return { syntax: 'text', stamp, level, headerLength: (startsWithTime && stated?.headerLength) || 0 };
  const ltsv = ltsvFields(line);
  if (ltsv) return { syntax: 'access', stamp, level: levelOfFields(ltsv), headerLength: 0 };
  const request = readOutcome(line);
  if (!request) {
    const message = stamp ? '' : messageOf(line, { stamp });
    return message && isOrdinary(message) ? ORDINARY_LINE : { syntax: 'text', stamp, level, headerLength: 0 };
  }
  // Rails ends the line with its time.
  const isRails = request.shape === 'rails';
  return { syntax: 'access', stamp: isRails ? found : stamp, level: levelOfStatus(request.status), headerLength: 0 };
}

/**
 * Rails's own lines and plain sentences read the same without the request's id, which is a third of their length.
 * Any other is read whole, since a level or a time counts by how far into the line it stands.
 */
function readAfterId(line: string, message: string): ParsedLine {
  const reading = /^[A-Z][a-z]/.test(message) ? readText(message) : undefined;
  if (reading !== ORDINARY_LINE && reading?.syntax !== 'access') return readText(line);
  if (!reading.stamp) return reading;
  const { start, end, minute, ms } = reading.stamp;
  const idLength = line.length - message.length;
  const stamp = { start: start + idLength, end: end + idLength, secondsAt: -1, minute, ms };
  return { syntax: 'access', stamp, level: reading.level, headerLength: 0 };
}

/** The same as `readLine` for a line that is a request and nothing else. */
export function readBareRequest(line: string): ParsedLine | undefined {
  const status = bareRequestStatus(line);
  return status ? { syntax: 'access', stamp: undefined, level: levelOfStatus(status), headerLength: 0 } : undefined;
}

export function readLine(line: string): ParsedLine {
  // Lines of text mostly start with a digit, and are spared the two patterns.
  const first = line.charCodeAt(0);
  if (first >= 48 && first <= 57) return readText(line);
  const message = messageOf(line, { stamp: undefined });
  if (message.length < line.length) return readAfterId(line, message);
  if (JSON_START.test(line)) return readLeadingJson(line) ?? readFields('json', jsonFields(line));
  const request = readBareRequest(line);
  if (request) return request;
  if (line.startsWith(PHP_FPM_RELAY)) {
    const { level = 'INFO' } = readText(line.slice(PHP_FPM_RELAY.length));
    return { ...readText(line), level };
  }
  const logfmt = LOGFMT_START.test(line) ? readLogfmt(line) : undefined;
  return logfmt && (logfmt.stamp || logfmt.level) ? logfmt : readText(line);
}
