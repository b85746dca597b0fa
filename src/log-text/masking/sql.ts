import { type Item, readList, STRING, stringIn } from './lists.js';
import { isSecretName, SECRET_NAME } from './names.js';
import { type MaskRule, matchAt, type ReportSecret, scannerRule } from './secret.js';
import { looksSecret, PLACEHOLDER } from './value-kinds.js';

// In SQL, a column says which value is secret: in the statement, or in the parameters that are logged beside it.

const STATEMENT =
  /\b(?:insert(?: [a-z]+){0,2} into|replace into|merge into|update(?= [^ ]+ (?:\w+ )?set\b| [^ ]+\n)|select|delete from)\b/gi;
const PARAMETER = '\\?\\d*|%s|\\$\\d+|(?<![:\\w])[:@]\\w+|%\\(\\w+\\)s';
const FIRST_PARAMETER = new RegExp(`^(?:\\w+\\()?(${PARAMETER})`);
const COLUMNS_END = /\)\s{0,40}(?:(?:output [^()]{1,200})?values\s{0,40}|(?<= )= )\(/gi;
/** What follows the name of a column that is given a value or compared with one. */
export const AFTER_COLUMN: RegExp =
  /[\\"`\]]{0,8}(?: {0,9}(?:=|<>|!=)|\)? (?:=|like |in )|(?:,[\w\s,"`[\]\\]{0,1000})?[\s\\n]{0,40}\)[\s\\n]{0,40}(?:values|output|(?<= )= ))/iy;
const NEXT_ROW = /\s{0,40},\s{0,40}\(/y;
/** The group is a parameter or a string, perhaps within a function. */
const COMPARISON = new RegExp(
  `${SECRET_NAME}\\\\{0,7}["\`\\]]?(?:\\)(?! = \\())? {0,9}(?:=|<>|!=| like | in ) {0,9}(?:\\w{0,30}\\()?[EN]?(${PARAMETER}|${STRING})`,
  'dgi',
);
const UNNUMBERED = /'[^'\n]{0,4096}'|(\?(?!\d)|%s)/g;
/** Under one of many names, or right after the statement as Ecto and Sequelize have it. */
const PARAMETER_LIST =
  /\bexecute \w+\(|(?<=[)"\d?](?:['"],)?) \[(?![[\]])|;(?= ")|\b(?:param(?:eter)?s|args|arguments|bind(?:ing)?s|replacements|vars|values(?=["']?[:=]))["']?(?: ?(?:=>|[:=]) {0,2}| (?=[[(]))['"]?[[(]?/gi;
/** `$2 = 'x'`, `@p1='x'`, `"2":"x"`. */
const LABELLED_VALUE = new RegExp(`(?<![\\w$@:])[$@:]?(\\w{1,60})["']? ?(?:=>|[=:]) ?N?(${STRING})`, 'dg');
const NO_VALUE = /^(?:null|none|nil|default|undefined|\w+\(.*)?$/is;

const itemAt = (text: string, [start, end]: [number, number]): Item => ({ start, end, text: text.slice(start, end) });

/** Laravel and others print values with no quotes. */
function reportValue(item: Item | undefined, report: ReportSecret): void {
  const value = item && (stringIn(item) ?? (NO_VALUE.test(item.text) ? undefined : item));
  if (value?.text && !PLACEHOLDER.test(value.text)) report({ start: value.start, end: value.end });
}

/** Calls `visit` for each item of each row. Returns where the rows end. */
function forEachInRows(text: string, start: number, visit: (item: Item, column: number) => void): number {
  for (let at = start; ; at = NEXT_ROW.lastIndex) {
    const { items, end } = readList(text, at);
    items.forEach(visit);
    if (!matchAt(NEXT_ROW, text, end)) return end;
  }
}

/** What the statements give to secret columns: values, or the parameters that stand for them. */
function secretOperands(text: string, start: number): Item[] {
  const operands: Item[] = [];
  for (let at = start, match = matchAt(COLUMNS_END, text, at); match; match = matchAt(COLUMNS_END, text, at)) {
    const head = text.slice(at, match.index);
    const columns = head.slice(head.lastIndexOf('(') + 1).split(',', 2000);
    const secret = columns.map((column) => isSecretName(column.replace(/[\s"`'\]\\]/g, '')));
    at = forEachInRows(text, match.index + match[0].length, (item, column) => secret[column] && operands.push(item));
  }
  for (let match = matchAt(COMPARISON, text, start); match; match = COMPARISON.exec(text)) {
    const operand = itemAt(text, match.indices?.[1] as [number, number]);
    if (!/ in \([^(]*$/i.test(match[0])) operands.push(operand);
    else {
      const { items, end } = readList(text, operand.start);
      operands.push(...items);
      COMPARISON.lastIndex = end;
    }
  }
  return operands.sort((a, b) => a.start - b.start);
}

function splitAtSpaces(item: Item): Item[] {
  if (/^[[(]|["']/.test(item.text)) return [item];
  return [...item.text.slice(0, 4096).matchAll(/[^ ]+/g)].map(({ 0: text, index }) => ({
    start: item.start + index,
    end: item.start + index + text.length,
    text,
  }));
}

function reportParameters(text: string, labels: Set<string>, places: Set<number>, report: ReportSecret): void {
  for (const match of text.matchAll(LABELLED_VALUE)) {
    if (labels.has(match[1] as string)) reportValue(itemAt(text, match.indices?.[2] as [number, number]), report);
  }
  for (let at = 0, match = matchAt(PARAMETER_LIST, text, at); match; match = matchAt(PARAMETER_LIST, text, at)) {
    const { items: listed, end } = readList(text, match.index + match[0].length, !/[[(]$/.test(match[0]));
    // Go prints a list with spaces alone.
    const items = listed.length === 1 && match[0].endsWith('[') ? listed.flatMap(splitAtSpaces) : listed;
    at = end;
    // A batch is a list of rows.
    const rows = items.every((item) => /^[[(]/.test(item.text))
      ? items.map((row) => readList(text, row.start + 1).items)
      : [items];
    for (const row of rows) {
      row.forEach((item, place) => {
        if (places.has(place) && !/^(?:\{|\\|["']?[$@:]?\w+["']? ?[=:])/.test(item.text)) reportValue(item, report);
      });
    }
  }
}

export function scanStatements(text: string, report: ReportSecret): void {
  const start = matchAt(STATEMENT, text, 0)?.index;
  if (start === undefined) return;
  const labels = new Set<string>();
  const places = new Set<number>();
  let unnumbered = matchAt(UNNUMBERED, text, start);
  let unnumberedBefore = 0;
  for (const operand of secretOperands(text, start)) {
    const parameter = FIRST_PARAMETER.exec(operand.text)?.[1];
    if (!parameter) {
      reportValue(operand, report);
      continue;
    }
    for (; unnumbered && unnumbered.index < operand.start; unnumbered = UNNUMBERED.exec(text))
      if (unnumbered[1]) unnumberedBefore++;
    const label = /^(?:\?|%s)$/.test(parameter) ? String(unnumberedBefore + 1) : (/\w+/.exec(parameter)?.[0] as string);
    labels.add(label);
    places.add(Number(label) - 1);
  }
  if (labels.size > 0) reportParameters(text, labels, places, report);
}

/** Rows and parameters in a record that does not name their columns: the statement was an earlier record, or has none. */
const UNNAMED_VALUES = [
  'failing row contains \\(', // PostgreSQL
  'insert into [^ (]{1,100} values ?\\(',
  '==> parameters: ', // MyBatis
  'binding parameter [^\\n]{1,40}?(?:\\] -|<-) \\[', // Hibernate
  'parameter value \\[', // Spring's JdbcTemplate
  '(?:generated in|cached since) [\\d.e+-]{1,20}s[^\\]\\n]{0,60}\\] [[(]{1,2}', // SQLAlchemy
].join('|');
const UNNAMED_LIST = new RegExp(UNNAMED_VALUES, 'gi');

function scanUnnamedValues(text: string, report: ReportSecret): void {
  for (let at = 0, match = matchAt(UNNAMED_LIST, text, at); match; match = matchAt(UNNAMED_LIST, text, at)) {
    const visit = (item: Item): void => {
      // MyBatis adds each value's type, and the last may be followed by the end of a JSON string.
      const { start, text: value } = /^\w?["']/.test(item.text) ? (stringIn(item) ?? item) : item;
      const bare = value.replace(/\([A-Z]\w+\)(?:\\*".*)?$/s, '');
      if (looksSecret(bare)) report({ start, end: start + bare.length });
    };
    const start = match.index + match[0].length;
    if (match[0].endsWith(' ')) {
      const { items, end } = readList(text, start, true);
      items.forEach(visit);
      at = end;
    } else at = forEachInRows(text, start, visit);
  }
}

export const UNNAMED_SQL_VALUES: MaskRule = scannerRule(
  ['failing row', 'insert into', '==> param', 'binding parameter', 'parameter value', 'generated in', 'cached since'],
  UNNAMED_VALUES,
  scanUnnamedValues,
);
