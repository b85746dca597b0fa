import { readList, STRING, stringIn } from './lists.js';
import { isSecretName, SECRET_NAME } from './names.js';
import { matchAt, type ReportSecret, type Secret, secretOf } from './secret.js';
import { looksSecret, PLACEHOLDER } from './value-kinds.js';

// Validators, databases and lists of settings give a name in one place and its value in another.

const NAME_FIELDS =
  'name|key|field(?:_?name)?|(?:instance|property|data)?_?path|pointer|param|parameter(?:_?(?:key|name))?|property(?:_?name)?|loc|label|attribute|column|header|variable|type|id';
const VALUE_FIELDS =
  '(?:rejected|attempted|invalid|original|parameter|input|string|new|old)?_?value(?:_before_type_cast)?|val|input|data|received|given|actual|provided';
const SEPARATOR = `["']? ?(?:=>|[=:]) {0,9}`;
/** The groups: a name's field and the name, which may end a list; a quoted or a bare value; an opening bracket. */
const PARTS = new RegExp(
  [
    `(?<![a-z_])(${NAME_FIELDS})${SEPARATOR}(?:[[(] ?(?:[^,()[\\]{}\\n]{1,60}, ?){0,8}["']([\\w.-]{1,100})["'],? ?[\\])]|["':]?(?:#?/)?([\\w.$-]{1,100})(?![\\w/]))`,
    `(?<![a-z_])(?:${VALUE_FIELDS})${SEPARATOR}(?:b?(${STRING})|([^\\s"'\\\\,;(){}[\\]<>]{1,4096}))`,
    '([{[(<])|[}\\])]|(?<![=-])>',
  ].join('|'),
  'gi',
);
const ANY_VALUE_FIELD = new RegExp(`(?:value|val|cast|input|data|received|given|actual|provided)${SEPARATOR}`, 'i');
const ARGUMENTS = /\barg(?:ument)?s["']? ?(?:=>|[:=]) ?[[(]/g;
const NO_VALUE = /^(?:null|nil|none|undefined|true|false)$/i;
const MAX_DEPTH = 100;

const QUOTED = `(?:(?<!\\\\)"([^"\\n]{1,4096})"|'([^'\\n]{1,4096})'|\`([^\`\\n]{1,4096})\`|\\[([^[\\]\\n]{1,4096})\\])`;
/** Each has a sign that is quick to look for, since a search for every name is slow. */
const SENTENCES = (
  [
    // MySQL's `Duplicate entry 'x' for key 'users.api_key'`, and `invalid value "x" for flag -password`.
    [
      /(?:value|entry|input):? ["'`[]/i,
      `(?:value|entry|input):? ${QUOTED}(?: \\(type \\w+\\))? (?:for|at|of|in) (?:[a-z]{1,12} ){0,3}["'\`[]?[\\w.\`-]{0,80}?${SECRET_NAME}(?![a-z])`,
    ],
    // Joi's `"password" with value "x"`, and SQL Server's `column 'password'. Truncated value: 'x'`.
    [
      /(?:value|got|received|input| was| is):? ["'`[]/i,
      `${SECRET_NAME}(?![\\w/-])["'\`\\]]?[.:,]? (?:[\\w(),.:-]{1,20} ){0,12}?(?:value|got|received|input)(?: was| is)?:? ${QUOTED}`,
    ],
    // Mongoose, PostgreSQL, XML, jsonschema and Pydantic.
    [/` \(`/, `${SECRET_NAME}\` \\(\`([^\`\\n]{1,4096})\``],
    [/\)=\(/, `${SECRET_NAME}"?(?:, [\\w" ,]{1,200})?\\)=\\(([^=\\n]{1,4096}?={0,2})\\) (?:already|is |conflicts)`],
    [
      /<(?:value|string)>/,
      `${SECRET_NAME}(?:"[^<>\\n]{0,100}|</(?:name|key))>\\s{0,40}<(?:value|string)>([^<\\n]{1,4096})`,
    ],
    [/'\]:\n/, `${SECRET_NAME}'\\]:\\n +'([^\\n]{1,4096})'`],
    [
      /input_value=/,
      `${SECRET_NAME}\\n  [^\\n]{1,300}?input_value=(?:'([^\\n]{1,200}?)'|"([^\\n]{1,200}?)"|(\\d+)), input_type`,
    ],
  ] as const
).map(([sign, source]) => ({ sign, pattern: new RegExp(source, 'dgi') }));

/** What has been seen so far of one object, or of one entry in a list with no brackets. */
interface DescribedValue {
  nameFields: string[];
  isSecret: boolean;
  values: Secret[];
}

const newEntry = (): DescribedValue => ({ nameFields: [], isSecret: false, values: [] });

/** `{loc: ['body', 'password'], input: 'x'}` and `name=password value=x`, with the fields in any order. */
function scanEntries(text: string, report: ReportSecret): void {
  const outer: DescribedValue[] = [];
  let entry = newEntry();
  for (const match of text.matchAll(PARTS)) {
    const [, nameField, lastOfList, name, quoted, bare, opening] = match;
    if (nameField) {
      if (entry.nameFields.includes(nameField)) entry = newEntry();
      if (entry.nameFields.length < 10) entry.nameFields.push(nameField);
      entry.isSecret ||= isSecretName(lastOfList ?? name ?? '');
    } else if (quoted || bare) {
      const end = match.index + match[0].length;
      const start = end - (quoted ?? bare ?? '').length;
      entry.values.push(quoted ? { start: start + 1, end: end - 1 } : { start, end });
    } else if (opening) {
      if (outer.push(entry) > MAX_DEPTH) outer.shift();
      entry = newEntry();
    } else entry = outer.pop() ?? newEntry();
    if (entry.isSecret) entry.values.splice(0).forEach(report);
  }
}

/** The arguments of a job or a frame, in a record that speaks of a secret. */
function scanArguments(text: string, report: ReportSecret): void {
  for (let at = 0, match = matchAt(ARGUMENTS, text, at); match; match = matchAt(ARGUMENTS, text, at)) {
    const { items, end } = readList(text, ARGUMENTS.lastIndex);
    at = end;
    for (const value of items.map(stringIn)) if (value && looksSecret(value.text)) report(value);
  }
}

export function scanDescribedValues(text: string, report: ReportSecret): void {
  const reportUnlessPlaceholder = (secret: Secret): void => {
    const value = text.slice(secret.start, secret.end);
    if (!PLACEHOLDER.test(value) && !NO_VALUE.test(value)) report(secret);
  };
  if (ANY_VALUE_FIELD.test(text)) scanEntries(text, reportUnlessPlaceholder);
  scanArguments(text, report);
  for (const { sign, pattern } of SENTENCES) {
    if (sign.test(text)) for (const match of text.matchAll(pattern)) reportUnlessPlaceholder(secretOf(match));
  }
}
