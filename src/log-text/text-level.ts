import type { Level } from '../protocol/wire.js';
import { levelOfLetter, levelOfMark, levelOfNumber, levelOfWord, mayNameLevel } from './level.js';
import type { Timestamp } from './time.js';

// A level counts by where it stands: among the fields of a header, never inside the message that follows.

const MOST_FIELDS = 12;
const FIRST_AFTER_TIME = /[\] \t|:,-]{1,4}\[?([A-Z]{3,11})(?=[ \t\]|:]|$)/y;
const FIELD = /^[ \t|]*((?:\[[^\]]{0,120}\]|[^ \t|[])(?:[^ \t|[\]]|\[[^\]]{0,120}\]|\])*|\[)/;
const PLAIN_WORD = /^(?:([A-Z])|[a-z\x80-\uffff])[a-z'\x80-\uffff]*[,.]?$/;
/** `ERROR`, `local.ERROR:`, `main::INFO::`, `[WARN ]`, `[main/ERROR]`; not `ERROR_CODE`, `/ERROR` or `status=ERROR`. */
const CAPITALS =
  /(?<=^|[[\](<:.,;*]|^\[.*\/(?=[A-Z]+\]))-?([A-Z]{3,13}\d?)(?=$|(?<=^-[A-Z]+)-|[[\])>:,;!* ]|\/\w[\w-]*\])/g;
/** `[error]`, `[core:warn]`, `<Notice>`, `level=info`. */
const MARKED =
  /(?:[[<(](?:\w*:)? *|^(?:[Ll]evel|lvl|[Ss]everity|log[Ll]evel|at)["']?[=:]["']?)([A-Za-z]+\d?)(?: *[\]>)]|["',]*$)/g;
/** `shop:error`, where a program's name comes first. */
const AFTER_NAME = /^[A-Za-z][\w-]*:([a-z]{4,8})$/;
/** `error:`, `daemon.err`, `warning/Checker:`. */
const LABEL =
  /^(?:(?:daemon|user|kern|auth|authpriv|cron|mail|local\d)\.([a-z]+):?$|([A-Za-z\x80-\uffff]+)(?::|\/\w+:$))/;
/** Level words that also start sentences and name things. */
const EVERYDAY_WORD = /^(?:system|config|http|log|note|success|fine|alert|fail|verb|verbose)$/i;
const LETTER = /^[[<(]?([A-Z]\d?)(?:[\]>),!]?$|\/\w)/;
const METHOD = '(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|CONNECT)';
/** A quote, JSON, a remark in parentheses, a request, or one of PostgreSQL's follow-up lines. */
const STARTS_MESSAGE = new RegExp(`^(?:["']|\\{["']|\\([^)]*$|(?:${METHOD}|(?:DETAIL|HINT|CONTEXT|STATEMENT):)$)`);
const SET_APART = /^(?:[\t|]| [ |[]| - |$)/;
const OPEN_BRACKET = /\[(?![^\]]{0,120}\])/;

const PHP_ERROR = /(?:(?:^|[\] ])PHP |^)(?:Recoverable )?(?:([Ff]atal|Parse) error|(Warning|Deprecated)|Notice): /;
const NODE_TOOL = /^ ?(?:npm|PM2|-) (error|warn)\b/;
const ERLANG_REPORT = /^=(?:(CRASH|SUPERVISOR)|([A-Z]+)) REPORT==== $/;
const REDIS_PREFIX = /^(?:\d+:[A-Z] |\[\d+\] |\d+:signal-handler \()$/;
const REDIS_LEVELS: Record<string, Level> = { ' . ': 'DEBUG', ' - ': 'DEBUG', ' * ': 'INFO', ' # ': 'WARN' };

function firstLevel(field: string, pattern: RegExp, skipEveryday: boolean): Level | undefined {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(field); match; match = pattern.exec(field)) {
    const word = match[1] as string;
    const level = levelOfWord(word);
    // PostgreSQL's `LOG:` and MySQL's `[System]` are levels; a thread or a user of that name is not.
    if (
      level &&
      !(skipEveryday && EVERYDAY_WORD.test(word) && !/^(?:LOG:|\[System\]|\[ALERT\]|\[Note\])$|,LOG,/.test(field))
    )
      return level;
  }
  return undefined;
}

/** Where a field stands in its header. */
interface FieldPosition {
  /** How much of a sentence came before: a plain word counts 1, and 2 if it has a capital. */
  words: number;
  first: boolean;
  timed: boolean;
  afterTag: boolean;
  afterNumbers: boolean;
  /** The header from the field's end on. */
  rest: string;
}

/** A word with no mark of its own is a level if it has a column to itself, or follows the time and starts no sentence. */
function bareWord(field: string, { words, first, timed, rest }: FieldPosition): string | undefined {
  if (SET_APART.test(rest)) return words === 0 && (timed || rest !== '') ? field : undefined;
  return first && timed && !(/^[A-Z][a-z]/.test(field) && /^ [a-z]+(?: |$)/.test(rest)) ? field : undefined;
}

function levelOfField(field: string, place: FieldPosition): Level | undefined {
  if (!mayNameLevel(field)) return undefined;
  const [, facility, label] = place.afterTag || field.includes('.') ? (LABEL.exec(field) ?? []) : [];
  const afterName = place.first ? AFTER_NAME.exec(field)?.[1] : undefined;
  const word = facility ?? afterName ?? label ?? bareWord(field, place) ?? '';
  // .NET writes `fail:`, and winston `http:` and `verbose:`.
  const everyday =
    EVERYDAY_WORD.test(word) && !(place.first && (place.timed ? /^fail:$/ : /^(?:fail|http|verbose):$/).test(field));
  return (
    firstLevel(field, CAPITALS, !(place.first && place.timed)) ??
    firstLevel(field, MARKED, true) ??
    (everyday ? undefined : levelOfWord(word)) ??
    (place.afterNumbers || field.length === 3 ? levelOfLetter(LETTER.exec(field)?.[1] ?? '') : undefined)
  );
}

export interface StatedLevel {
  level: Level;
  /** If not 0, no character past this many has any say in the level. */
  headerLength: number;
}

/** Walks over fields such as a thread, a pid or a host, and stops where a sentence begins. */
function levelAmongFields(header: string, timed: boolean): StatedLevel | undefined {
  const place: FieldPosition = { words: 0, first: true, timed, afterTag: true, afterNumbers: timed, rest: header };
  for (let count = 0, previous = ''; count < MOST_FIELDS; count++) {
    const [taken = '', field] = FIELD.exec(place.rest) ?? [];
    if (field === undefined || STARTS_MESSAGE.test(field)) return undefined;
    place.rest = place.rest.slice(taken.length);
    const apart = SET_APART.test(place.rest);
    // Names of several words may come before a level that is fenced off, as in ` - ERROR - ` or PostgreSQL's `ERROR:  `.
    const fenced = apart && (previous === '-' || field.endsWith(':'));
    const level = place.words < (/[:\]]$/.test(field) ? 3 : 2) || fenced ? levelOfField(field, place) : undefined;
    if (level) {
      // `SET_APART` looks at up to three more characters. An open bracket or a first field's sentence looks further.
      const length = header.length - place.rest.length + (place.rest.startsWith(' -') ? 3 : 2);
      return { level, headerLength: place.first || OPEN_BRACKET.test(header.slice(0, length)) ? 0 : length };
    }
    const plain = apart ? null : PLAIN_WORD.exec(field);
    if (plain) place.words += plain[1] && count > 0 ? 2 : 1;
    // A syslog tag ends the header, so the host before it was no sentence.
    place.afterTag = /[:\]-]$/.test(field) && (place.words === 0 || count <= 2);
    if (place.afterTag && timed) place.words = 0;
    place.afterNumbers &&= /^[\dA-F]+$/.test(field);
    place.first = false;
    previous = field;
  }
  return undefined;
}

function levelBeforeTime(line: string, stamp: Timestamp): Level | undefined {
  const before = line.slice(0, stamp.start);
  const redis = REDIS_PREFIX.test(before) ? REDIS_LEVELS[line.slice(stamp.end, stamp.end + 3)] : undefined;
  const [, crash, report = ''] = ERLANG_REPORT.exec(before) ?? [];
  return (
    redis ??
    (crash ? 'ERROR' : levelOfWord(report)) ??
    levelOfLetter(before.replace(/^\[| $/g, '')) ??
    (before.length > 1 && mayNameLevel(before)
      ? levelAmongFields(before.replace(/^\[(?=[^\]]*$)/, ''), true)?.level
      : undefined)
  );
}

/** A level in capitals right after the time. */
export function levelAfterTime(line: string, stamp: Timestamp): StatedLevel | undefined {
  FIRST_AFTER_TIME.lastIndex = stamp.end;
  const word = FIRST_AFTER_TIME.exec(line)?.[1];
  const level = word && levelOfWord(word);
  return level ? { level, headerLength: FIRST_AFTER_TIME.lastIndex + 1 } : undefined;
}

const unbounded = (level: Level | undefined): StatedLevel | undefined => level && { level, headerLength: 0 };

/** The level that a line of text states, before or after its time. */
export function levelOfText(line: string, stamp: Timestamp | undefined): StatedLevel | undefined {
  // Syslog's priority, or the prefix that systemd reads.
  const priority = line[0] === '<' ? /^<(\d{1,3})>/.exec(line)?.[1] : undefined;
  if (priority) return unbounded(levelOfNumber(Number(priority) % 8));
  const near =
    stamp && stamp.start > 0 ? (levelBeforeTime(line, stamp) ?? levelAfterTime(line, stamp)?.level) : undefined;
  if (near) return unbounded(near);
  const afterTime = line.slice(stamp?.end, (stamp?.end ?? 0) + 400);
  const header = afterTime.replace(/^[\]:,)"]+/, '');
  if (!mayNameLevel(header) && !header.includes('Deprecated: ')) return undefined;
  const among = levelAmongFields(header, stamp !== undefined);
  if (among?.headerLength) among.headerLength += (stamp?.end ?? 0) + afterTime.length - header.length;
  if (among) return among;
  const stated = levelOfWord(NODE_TOOL.exec(header)?.[1] ?? '') ?? levelOfMark(header);
  const php = stated ? null : PHP_ERROR.exec(header);
  return unbounded(php ? (php[1] ? 'ERROR' : php[2] ? 'WARN' : 'INFO') : stated);
}
