import { anyWord } from '../patterns.js';
import { findTime } from '../time.js';

/** The end of a long message is mostly payload, and where it was cut depends on its values. */
const MAX_WORDS = 32;

const ENCLOSED = String.raw`(?<![\w\\])(?:"(?:[^"\\]|\\.)*"|'[^']*'(?!\w)|\x60[^\x60']*[\x60'])|\[[^[\]]*\]|\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}|“[^“”]*”|‘[^‘’]*’`;
const VALUES = new RegExp(
  [
    String.raw`(?<![\w.-])([\w.-]+) ?= ?(?:"(?:[^"\\]|\\.)*"|(?<=\S)\([^()]*\)|'[^']*'|\[[^[\]]*\]|(?<== |\w=)[^\s,;)]*)`,
    ENCLOSED,
    String.raw`\b[a-z]{2,12}://\S+`,
    String.raw`(?<![\w:])[\da-fA-F]{0,4}(?::[\da-fA-F]{0,4}){2,31}(?![\w:])`,
    String.raw`(?<=\w)\([a-z]+\)`,
  ].join('|'),
  'g',
);
const CAUSE_KEY = /(?:^|[._])(?:err|error|reason|cause|code|msg|message|desc|exception|event)$/i;
/** A sentence, or a phrase about a failure. */
const TELLS_OF_FAILURE =
  /^(?=.* ).*\b(?:fail|error|warning|refused|denied|timed? ?out|not |cannot|unable|invalid)|Exception\b|(?:\b[a-z]+ ){5}/i;

const NAMED_THING = anyWord(`
  user username login account customer tenant member client host node peer queue topic channel bucket table column
  index database key job task service product coupon group role device region project`);
const BEFORE_A_THING = anyWord('for by from of to as on in invalid illegal unknown such');
const AFTER_A_NAME = anyWord(`from not is has was does did had in on at for with to after by because and already`);
/** Names that nothing marks as values but their place: "for user alice", "User bob not found", "queue: mail". */
const BARE_NAME = new RegExp(
  String.raw`((?:^|: )${NAMED_THING} +(?![a-z]{3,}ed\b)|\b${BEFORE_A_THING} +${NAMED_THING} +|\b(?:${NAMED_THING}|name|id): *|\bfor (?=\S+ from ))` +
    String.raw`(?!${AFTER_A_NAME}\b)[^\s,;:()]+(?= *(?:$|[,;:(])| +(?:${AFTER_A_NAME}\b|[a-z]+ed\b|[\d-]))`,
  'gi',
);

const TOKEN = /[\w$@%+~/\\#]+(?:[.-]+(?<!\.\.)[\w$@%+~/\\#]+)*|[^\x00-\x7f]+/g;
const VARIABLE = /[\d/\\@]|^(?:[\w-]+\.)+[a-z]+$|^(?:[a-f]{8,}|true|false|null|nil|none|undefined|localhost)$/i;
const EXCEPTION_TYPE = /^[\w.$\\]*[a-z](?:Exception|Error)$/;
const UNIT = /^(?:[nµum]?s|secs?|seconds?|mins?|minutes?|hours?|days?|bytes?|(?:[kmgt]i?)?b)$/i;

/** What all the messages of one logging statement have in common: their words, without the values between them. */
export function toTemplate(text: string): string {
  const words: string[] = [];
  let followsValue = false;
  const blanked = blankValues(blankTimes(text)).replace(BARE_NAME, '$1 0');
  for (const token of blanked.match(TOKEN) ?? []) {
    const isValue: boolean =
      (VARIABLE.test(token) && !EXCEPTION_TYPE.test(token)) || (followsValue && UNIT.test(token));
    // "1 item" and "2 items" are one message.
    if (!isValue && words.push(token.endsWith('s') ? token.slice(0, -1) : token) === MAX_WORDS) break;
    followsValue = isValue;
  }
  return words.join(' ');
}

/** The names of months, weekdays and zones would pass for words. */
function blankTimes(text: string): string {
  const time = findTime(text);
  return time ? `${text.slice(0, time.start)}0${blankTimes(text.slice(time.end))}` : text;
}

/** An enclosed or assigned value becomes a number, unless it is the explanation of what went wrong. */
function blankValues(text: string): string {
  return text.replace(VALUES, (match: string, key: string | undefined) => {
    const value = key === undefined ? match : match.slice(match.indexOf('=') + 1).trim();
    const explains = key === undefined ? TELLS_OF_FAILURE.test(value) : CAUSE_KEY.test(key);
    const inner = /^["'[{]/.test(value) ? value.slice(1, -1).replaceAll('\\"', '"') : value;
    return ` ${key ?? ''} ${explains ? inner.replace(VALUES, ' 0 ') : 0} `;
  });
}
