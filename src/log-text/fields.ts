import { parseJson } from '../common/parse-json.js';
import { LEVELS, type Level } from '../protocol/wire.js';
import { levelOfLetter, levelOfNumber, levelOfStatus, levelOfWord } from './level.js';
import { statusOfFields } from './request-fields.js';
import { epochMs, findTime, type Timestamp } from './time.js';

// Structured lines, in JSON or logfmt. Keys are listed in lower case, the most telling first.

export type Fields = Record<string, unknown>;

// biome-ignore format: a table
export const TIME_KEYS: string[] = [
  '@timestamp', 'timestamp', 'time', 'ts', '@t', 't', 'datetime', 'asctime', 'timemillis', 'instant', 'time_iso8601',
  'time_local', 'eventtime', 'event_time', 'logtime', 'log_time', '@time', '_time', 'timeunixnano', 'unixtime',
  '__realtime_timestamp', 'date', 'startutc', 'start_time', 'started_at', 'created',
];
// biome-ignore format: a table
const LEVEL_KEYS = [
  'level_name', 'levelname', 'level', 'log.level', 'severity', 'lvl', '@l', '@level', 'loglevel', 'log_level',
  'severitytext', 'severity_text', 'error_severity', 'severitynumber', 'severity_number', 'levelno', 'sev', 's', 'l',
  'priority', 'status', 'type', 'at',
];
export const MESSAGE_KEYS: string[] = ['message', 'msg', '@m', '@mt', '@message', 'event', 'short_message', 'text'];
/** Loggers that nest their own fields do it under these. */
const WRAPPER_KEYS = ['log', 'record', '@fields', 'fields'];
/** Elsewhere a number is a count, or a priority of the app's own. */
const NUMERIC_LEVEL_KEY = /^(?:[Ll]evel|lvl|severity|PRIORITY)$/;

const JSON_PAIR = /"([\w@.$]{1,40})" ?: ?(?:"([^"]*)"|([\d.]+))/g;
const LOGFMT_PAIR = /(?:^|[ \t])([\w@.-]+)=(?:"((?:[^"\\]|\\.)*)"?|([^ \t]*))/g;

function pairs(line: string, pattern: RegExp): Fields {
  const fields: Fields = {};
  pattern.lastIndex = 0;
  for (let pair = pattern.exec(line); pair; pair = pattern.exec(line)) fields[pair[1] as string] ??= pair[2] ?? pair[3];
  return fields;
}

/** A line that was cut or damaged still gives its simple fields. */
export function jsonFields(line: string): Fields {
  return parseJson<Fields>(line) ?? pairs(line, JSON_PAIR);
}

export function logfmtFields(line: string): Fields {
  return pairs(line, LOGFMT_PAIR);
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

type FieldReader<T> = (fields: Fields) => T | undefined;

/** Reads the best of `keys`, in any case, whose value makes sense. */
function fieldReader<T>(
  keys: string[],
  read: (value: unknown, key: string, fields: Fields) => T | undefined,
): FieldReader<T> {
  const ranks = new Map(keys.map((key, rank) => [key, rank]));
  const readOwn: FieldReader<T> = (fields) => {
    let best: T | undefined;
    let bestRank = keys.length;
    for (const key in fields) {
      const rank = ranks.get(key.toLowerCase()) ?? bestRank;
      const value = rank < bestRank ? read(fields[key], key, fields) : undefined;
      if (value === undefined) continue;
      best = value;
      bestRank = rank;
    }
    return best;
  };
  return (fields) =>
    readOwn(fields) ??
    WRAPPER_KEYS.map((key) => fields[key])
      .filter(isFields)
      .map(readOwn)
      .find(Boolean);
}

export function timestampOf(value: unknown): Timestamp | undefined {
  if (isFields(value)) {
    const seconds = Number(value.epochSecond ?? value.seconds) + Number(value.nanoOfSecond ?? value.nanos ?? 0) / 1e9;
    const inner = seconds || (value.$date ?? value.$numberLong ?? value.timestamp);
    return inner ? timestampOf(isFields(inner) ? inner.$numberLong : inner) : undefined;
  }
  const stamp = typeof value === 'string' && !/^1\d{9}[\d.]*$/.test(value) ? findTime(value) : undefined;
  if (stamp) return stamp.start <= 1 ? stamp : undefined;
  const ms = epochMs(Number(value));
  return ms ? { start: 0, end: 0, secondsAt: -1, minute: undefined, ms } : undefined;
}

/** The number at which each level starts. */
type Scale = [from: number, level: Level][];
const scale = (...starts: number[]): Scale => LEVELS.map((level, index) => [starts[index] as number, level]);
const OPEN_TELEMETRY = scale(1, 5, 9, 13, 17);
const PYTHON = scale(0, 10, 20, 30, 40);
const NEXTCLOUD = scale(0, 0, 1, 2, 3);

/** For the loggers that a key gives away. */
function scaleOf(key: string, fields: Fields): Scale | undefined {
  if (/^severity_?number$/i.test(key)) return OPEN_TELEMETRY;
  if (key === 'levelno') return PYTHON;
  return key === 'level' && 'reqId' in fields && 'app' in fields && Number(fields.level) < 5 ? NEXTCLOUD : undefined;
}

function levelOf(value: unknown, key: string, fields: Fields): Level | undefined {
  const name = isFields(value) ? (value.name ?? value.label) : value;
  if (typeof name !== 'string' && typeof name !== 'number') return undefined;
  const word = String(name).trim();
  // structlog names the level after the method that was called.
  if (word === 'exception' && key === 'level') return 'ERROR';
  const letter = word.length > 2 || /^(?:status|type|priority)$/i.test(key) ? undefined : levelOfLetter(word);
  // Go's slog writes levels in between as `ERROR+4`.
  const level = levelOfWord(word) ?? letter ?? levelOfWord(word.replace(/[+-]\d+$/, ''));
  if (level || !/^\d+$/.test(word)) return level;
  const scale = scaleOf(key, fields);
  if (scale) return scale.findLast(([from]) => Number(word) >= from)?.[1];
  if (!NUMERIC_LEVEL_KEY.test(key)) return undefined;
  // Small numbers rise with severity in some loggers and fall in others. The journal and GELF follow syslog.
  const known = Number(word) >= 10 || /^(?:PRIORITY|severity)$/.test(key) || 'short_message' in fields;
  return known ? levelOfNumber(Number(word)) : undefined;
}

const namedTime = fieldReader(TIME_KEYS, timestampOf);
const namedLevel = fieldReader(LEVEL_KEYS, levelOf);

export function timeOfFields(fields: Fields): Timestamp | undefined {
  const { date, time } = fields;
  const joined = typeof date === 'string' && typeof time === 'string' ? timestampOf(`${date} ${time}`) : undefined;
  return joined ?? namedTime(fields);
}

export function levelOfFields(fields: Fields): Level | undefined {
  // Serilog's compact format leaves out the level when it is Information, and its other keys are the app's.
  if ('@t' in fields) return levelOf(fields['@l'], '@l', fields) ?? 'INFO';
  const named = namedLevel(fields);
  const status = named ? 0 : statusOfFields(fields);
  return status ? levelOfStatus(status) : named;
}
