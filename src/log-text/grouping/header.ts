import { levelOfWord } from '../level.js';
import { findTime } from '../time.js';

export interface Headline {
  /** The logger or program, where the header names one: two of them that log the same words have two problems. */
  logger: string;
  text: string;
}

const MAX_HEADER_LENGTH = 400;
const MAX_NAMES = 3;

/** A bracketed value, or else a run of anything but spaces and bars. */
const FIELD = /(\[(?:[^[\]]|\[[^[\]]*\])*\]|\([^()]*\)(?=[\s:])|<[^<>]*>|\||[^\s|[]+|\[):?\s*/y;
const BEFORE_A_TIME_IN_THE_MESSAGE = /(?:^| )[A-Za-z][a-z]+ [a-z]+[ :]|[{"]/;
const SYSLOG_ORIGIN = /(?:(?![A-Z][a-z]+ [a-z]+: )\S+ )([^\s:[]+)(?:\[\d+\])?: /y;
/** `ERROR`, `[core:warn]`, `local.ERROR:`, `:WARN:text`, `warning/Checker:`. */
const LEVEL_IN_FIELD =
  /^(?:[[<](?:\w*:)? *([A-Za-z]+) *[\]>]$|(?:.*[\].:])??([A-Z]{3,})(?:[:,]+|$)|([A-Za-z]+)(?::|\/(?=\w+:$)|$))/;
const SEPARATOR = /^(?:[-–|:#*>]+|\.)$/;
const CLASS_OR_CALLER = /^(?:[\w$]+(?:\.|::))+[A-Z][\w$]*(?=:?$)|^[\w./-]+\.\w+(?=(?::\w+)?:\d+[\]:]?$)/;
const EXCEPTION_NAME = /[a-z](?:Exception|Error|Warning):?$/;
const ID = /[\d@]|^(?:main|MainThread|[A-Z])$/;
const CERTAIN_ID = /^\d+#\d+:$|^\*\d+$|^[\w.-]+=[^\s"']+$/;

/** A record's first line without its time, level, thread, pid and request id. */
export function dropHeader(line: string): Headline {
  const head = line.slice(0, MAX_HEADER_LENGTH);
  const time = findTime(head);
  const isTimed = time !== undefined && !BEFORE_A_TIME_IN_THE_MESSAGE.test(head.slice(0, time.start));
  // Serilog and Celery put the level in the time's brackets.
  const restOfBrackets =
    isTimed && head[time.start - 1] === '[' ? /^[^[\]]{0,60}\]|/.exec(head.slice(time.end))?.[0] : '';
  let start = isTimed ? skipPunctuation(head, time.end + (restOfBrackets?.length ?? 0)) : 0;

  SYSLOG_ORIGIN.lastIndex = start;
  const [origin, program = ''] =
    (isTimed && time.minute?.dates[0]?.year === undefined && SYSLOG_ORIGIN.exec(head)) || [];
  const isSyslog = origin !== undefined && !origin.split(/[ :]/).some(levelOfWord);
  if (isSyslog) start += origin.length;

  const { logger, end } = walkFields(head, start);
  return { logger: (logger || (isSyslog ? program : '')).replace(/\d+/g, ''), text: line.slice(end).trim() };
}

function skipPunctuation(head: string, from: number): number {
  return from + head.slice(from).search(/[^\]:,\s]|$/);
}

/**
 * An id or a name could as well begin the message. It is dropped only once something that can only be header follows
 * it: the level, a separator, a bracket or a class.
 */
function walkFields(head: string, from: number): { logger: string; end: number } {
  let end = from;
  let logger = '';
  let hasLevel = false;
  let isComplete = false;
  let names: string[] = [];
  for (let at = from; at < head.length; ) {
    FIELD.lastIndex = at;
    const [whole, field = ''] = FIELD.exec(head) ?? [];
    if (!whole || /^["{]/.test(field) || EXCEPTION_NAME.test(field)) break;
    const levelLength: number = hasLevel ? 0 : measureLevel(field, whole, names.length === 0, at === from && from > 0);
    at = levelLength > 0 ? skipPunctuation(head, at + levelLength) : at + whole.length;
    if (levelLength === 0 && at === head.length && field[0] !== '[') break;

    const [name] = names;
    const source = CLASS_OR_CALLER.exec(field)?.[0];
    if (levelLength > 0) {
      hasLevel = true;
      logger = names.filter((each) => /^[A-Z][a-z]/.test(each)).join(' ') || logger;
    } else if (SEPARATOR.test(field) || whole.endsWith('\t') || source) {
      if (names.length > 1 || (source && name && /^[A-Z][a-z]+$/.test(name))) break;
      // A dotted name in small letters may be a host or a file, which vary.
      logger = source ?? (name && !name.includes('.') ? logger + name : logger);
      isComplete ||= hasLevel && source !== undefined;
    } else if (/^[[(<]/.test(field) || CERTAIN_ID.test(field)) {
      // A word before a bracket begins a sentence, unless it is a dotted logger or the tag of a pid.
      if (name && !name.includes('.') && !/^\[\d+\]$/.test(field)) {
        if (hasLevel) break;
        continue;
      }
    } else {
      if (isComplete || (!ID.test(field) && names.push(field) > (hasLevel ? 1 : MAX_NAMES)) || isSentence(names)) break;
      continue;
    }
    names = [];
    end = at;
  }
  return { logger, end };
}

function isSentence(names: string[]): boolean {
  return /^[A-Z][a-z']+[:,]?(?: [A-Za-z][a-z']+[:,]?)+$/.test(names.join(' '));
}

/** The length of a field up to the end of the level in it, or 0. In small letters, a level could be a word of the message. */
function measureLevel(field: string, whole: string, followsNoName: boolean, followsTime: boolean): number {
  const [match, bracketed, capitals, word] = LEVEL_IN_FIELD.exec(field) ?? [];
  const level = levelOfWord(bracketed ?? capitals ?? word ?? '');
  if (!match || (level !== 'WARN' && level !== 'ERROR' && !bracketed && capitals !== 'INFO')) return 0;
  const standsOut = match !== word || whole.endsWith('\t') || (followsTime && word === word?.toLowerCase());
  return level && (!word || (followsNoName && standsOut)) ? match.length : 0;
}
