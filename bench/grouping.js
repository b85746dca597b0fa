// Usage: node bench/grouping.js [LOGHUB_FOLDER] [--misses]
// Times the fingerprint and, given a checkout of https://github.com/logpai/loghub, scores it against Loghub's templates.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { groupBy } from '../dist/common/group-by.js';
import { describeGroup } from '../dist/log-text/grouping/describe-group.js';

const { values, positionals } = parseArgs({ options: { misses: { type: 'boolean' } }, allowPositionals: true });

function microsecondsEach(messageAt) {
  // Through JSON, as on ingest, so that the strings are flat.
  const messages = JSON.parse(JSON.stringify(Array.from({ length: 20_000 }, (_, index) => messageAt(index))));
  for (const message of messages) describeGroup(message);
  const before = process.cpuUsage();
  for (const message of messages) describeGroup(message);
  const { user, system } = process.cpuUsage(before);
  return Number(((user + system) / messages.length).toFixed(1));
}

function timeFingerprints() {
  const line = (id) =>
    `2027-01-02T09:15:00.123+09:00 ERROR 4121 --- [nio-8080-exec-${id % 9}] c.shop.order.OrderService : Order ${id} failed for user=u${id}`;
  const frame = (depth) =>
    `\tat ${depth % 8 === 3 ? 'com.shop.order' : 'org.springframework.web'}.Layer${depth}.invoke(Layer${depth}.java:${depth + 40})`;
  const trace = (id) =>
    [`java.lang.IllegalStateException: no stock for ${id}`, ...Array.from({ length: 30 }, (_, at) => frame(at))].join(
      '\n',
    );
  console.table({
    'one line': { µs: microsecondsEach(line) },
    '30 frames': { µs: microsecondsEach((id) => `${line(id)}\n${trace(id)}`) },
    'JSON, 30 frames': {
      µs: microsecondsEach((id) =>
        JSON.stringify({ level: 'ERROR', message: `Order ${id} failed`, stack_trace: trace(id) }),
      ),
    },
  });
}

function readSet(folder, name) {
  const read = (suffix) =>
    readFileSync(join(folder, name, `${name}_2k.log${suffix}`), 'utf8')
      .trimEnd()
      .split(/\r?\n/);
  const cells = (row) => Array.from(row.matchAll(/(?:^|,)("(?:[^"]|"")*"|[^,]*)/g), (match) => match[1]);
  const [columns, ...rows] = read('_structured.csv').map(cells);
  return read('').map((line, index) => {
    const cell = (column) => rows[index][columns.indexOf(column)] ?? '';
    const isProblem = /^(?:w|e|warn|warning|error|fatal|severe)$/i.test(cell('Level'));
    return { line, isProblem, expected: cell('EventId'), actual: describeGroup(line).fingerprint };
  });
}

/** An event is right only when its group holds all the events of its template, and no other. */
function countRight(events, showMisses) {
  const actualGroups = groupBy(events, ({ actual }) => actual);
  let right = 0;
  for (const expected of groupBy(events, (event) => event.expected).values()) {
    const found = [...new Set(expected.map(({ actual }) => actual))].flatMap((actual) => actualGroups.get(actual));
    const variants = new Map(found.map((event) => [`${event.expected} ${event.actual}`, event.line]));
    if (variants.size === 1) right += expected.length;
    else if (showMisses)
      console.log(`${expected.length} events:`, [...variants].slice(0, 3).join('\n  ').replace(/^/, '\n  '));
  }
  return right;
}

function scoreLoghub(folder) {
  const names = readdirSync(folder).filter((name) => existsSync(join(folder, name, `${name}_2k.log`)));
  const scores = names.map((name) => {
    const events = readSet(folder, name);
    const problems = events.filter((event) => event.isProblem);
    const [problemsRight, linesRight] = [countRight(problems, false), countRight(events, values.misses)];
    return { name, problems: problems.length, problemsRight, lines: events.length, linesRight };
  });
  const sum = (key) => scores.reduce((total, score) => total + score[key], 0);
  const total = Object.fromEntries(Object.keys(scores[0]).map((key) => [key, key === 'name' ? 'all' : sum(key)]));
  const percent = (part, whole) => (whole ? Number(((100 * part) / whole).toFixed(1)) : null);
  console.table(
    [...scores, total].map(({ name, problems, problemsRight, lines, linesRight }) => ({
      set: name,
      'warnings and errors': problems,
      '% right': percent(problemsRight, problems),
      '% right, lines of every level': percent(linesRight, lines),
    })),
  );
}

if (positionals[0]) scoreLoghub(positionals[0]);
else timeFingerprints();
