import { timestampOf } from './fields.js';
import { levelOfNumber, levelOfWord } from './level.js';
import type { ParsedLine } from './read-line.js';

const STRING = '"[^"\\\\]*(?:\\\\.[^"\\\\]*)*"';

/** Ends with the value of one of `keys` at the top level, if only simple values come before it. */
function leadingValue(keys: string): RegExp {
  return new RegExp(
    `^\\{(?:"[^"\\\\]*": ?(?:${STRING}|[\\w.+-]+), *)*?"(?:${keys})": ?"?((?<=")[^"]+(?=")|\\d[\\d.]*(?=[,}]))`,
  );
}

const TIME = leadingValue('time|timestamp|@timestamp|ts|@t|asctime');
const LEVEL = leadingValue('level|levelname|log\\.level|severity|@l');

/** Most JSON loggers put the time and the level under these keys, where they can be read without parsing the line. */
export function readLeadingJson(line: string): ParsedLine | undefined {
  const time = TIME.exec(line);
  const named = time && LEVEL.exec(line);
  if (!time || !named) return undefined;
  const timeText = time[1] as string;
  const word = named[1] as string;
  const stamp = timestampOf(timeText);
  const level = levelOfWord(word) ?? (Number(word) >= 10 ? levelOfNumber(Number(word)) : undefined);
  if (!stamp || !level || stamp.minute?.dates.length === 0) return undefined;
  const timeEnd = time[0].length;
  if (stamp.secondsAt >= 0) stamp.secondsAt += timeEnd - timeText.length;
  else if (!stamp.minute && /^1\d{12}$/.test(timeText)) stamp.secondsAt = timeEnd - 5;
  return { syntax: 'json', stamp, level, headerLength: Math.max(timeEnd, named[0].length) + 1 };
}
