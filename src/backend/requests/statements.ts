import { clip } from '../../common/format.js';
import { parseJson } from '../../common/parse-json.js';
import type { RouteName } from '../store/requests/rows.js';

interface Statement extends RouteName {
  durationMs: number | undefined;
}

/** What befell a statement. A wait is logged when it has lasted a second, and again when it ends. */
export type StatementEvent = 'ran' | 'waited' | 'stopped waiting';

/** Each starts with a rare character, which makes it quicker to look for than a pattern. */
const CLUES = ['LOG', '# Query_time: ', 'STATEMENT:  '];
const MAX_RECORD_LENGTH = 8000;
const MAX_SHAPE_LENGTH = 240;
const UNKNOWN_STATEMENT = '(statement not logged)';

/** PostgreSQL's follow-up lines, each with the log's own prefix. */
const NEXT_PART =
  /\n[^\t\n][^\n]{0,200}?\b(?=(?:DETAIL|HINT|CONTEXT|STATEMENT|QUERY|LOCATION): {2})|\n(?=[A-Z]{4,9}: {2})/;
const RAN =
  /(?:LOG: {2}|LOG,00000,")(?:00000: )?duration: ([\d.]+) ms {1,2}(?:statement|execute [^:\n]{1,80}|plan:\s+Query Text): (.*)/s;
const WAIT = /\bprocess \d+ (still waiting for|acquired) \w+Lock on .{1,200}? after ([\d.]+) ms/;
const CANCELLED = /(?:ERROR|FATAL): {2}(?:\w{5}: )?(?:canceling statement|terminating connection|deadlock detected)/;
const HOLDER = /Process(?:es)? holding the lock: \d+(?:, \d+){0,9}/;
const MYSQL = /# Query_time: ([\d.]+) +Lock_time: ([\d.]+)/;
const MYSQL_PREAMBLE = /^(?:#.*|use \S+;|SET (?:last_insert_id|insert_id|timestamp)=.*;)$/gim;

const VALUE =
  /\/\*.*?(?:\*\/|$)|--[^\n]*|(?:\b[EBXN])?'(?:[^'\\]|\\.|'')*'?|\$\d+|(?<![\w$])-?\d[\w.]*|\b(?:true|false)\b|\[[A-Z ]+\]/gis;

/** `select * from t where id in (1, 2) and a = 'x'` is `select * from t where id in (?) and a = ?`. */
export function statementShape(sql: string): string {
  const shape = sql
    .replace(VALUE, (value) => (/^(?:\/\*|--)/.test(value) ? ' ' : '?'))
    .replace(/\s+/g, ' ')
    .replace(/\?(?: ?, ?\?)+/g, '?')
    .replace(/\(\?\)(?: ?, ?\(\?\))+/g, '(?)')
    .replace(/^ | ?;? ?$/g, '');
  // A long list of columns tells less than the tables and conditions after it.
  const short = shape.length > MAX_SHAPE_LENGTH ? shape.replace(/^(select .{40}).{20,}?(?= from )/i, '$1…') : shape;
  return clip(short, MAX_SHAPE_LENGTH).toWellFormed() || UNKNOWN_STATEMENT;
}

function statementOf(method: StatementEvent, sql: string, durationMs?: number, note?: string): Statement {
  return { shape: 'sql', method, route: statementShape(sql), durationMs, note };
}

/** A statement's duration or its wait for a lock, in a record of PostgreSQL's log or of MySQL's slow query log. */
export function readStatement(message: string): Statement | undefined {
  const isJson = message.startsWith('{"timestamp"') && message.includes('"error_severity"');
  if (!isJson && !CLUES.some((clue) => message.includes(clue))) return undefined;
  const record = (isJson ? fromJsonLog(message) : message).slice(0, MAX_RECORD_LENGTH);
  return readMysql(record) ?? readPostgres(record);
}

function fromJsonLog(json: string): string {
  const { error_severity, message, detail, context, statement } = parseJson<Record<string, unknown>>(json) ?? {};
  return [
    [error_severity, message],
    ['DETAIL', detail],
    ['CONTEXT', context],
    ['STATEMENT', statement],
  ]
    .filter((part) => part.every((value) => typeof value === 'string'))
    .map((part) => part.join(':  '))
    .join('\n');
}

function readPostgres(record: string): Statement | undefined {
  const [head = '', ...parts] = record.split(NEXT_PART);
  const ran = RAN.exec(head);
  if (ran) return statementOf('ran', (ran[2] as string).replace(/",(?:,|"[Pp]arameters).*/s, ''), Number(ran[1]));

  const sql = parts.find((part) => part.startsWith('STATEMENT:'))?.slice('STATEMENT:'.length);
  const [, verb, waitedMs] = WAIT.exec(head) ?? [];
  if (verb === undefined) return sql && CANCELLED.test(head) ? statementOf('stopped waiting', sql) : undefined;
  if (verb === 'acquired') return statementOf('stopped waiting', sql ?? '', Number(waitedMs));
  const relation = /in relation "+([^"\n]{1,63})"/.exec(record)?.[1];
  const note = [HOLDER.exec(record)?.[0], relation && `on a row of ${relation}`].filter(Boolean).join(', ');
  // Those behind the first in a row's queue wait for that one, and not for the transaction that holds the row.
  return statementOf('waited', sql ?? '', Number(waitedMs), / on tuple /.test(head) ? undefined : note);
}

/** MySQL logs a wait only once it is over, and does not say who held the lock. */
function readMysql(record: string): Statement | undefined {
  const match = MYSQL.exec(record);
  if (!match) return undefined;
  const [queryMs, lockMs] = [1000 * Number(match[1]), 1000 * Number(match[2])];
  const sql = record
    .slice(match.index)
    .replace(/\n# User@Host: .*/s, '')
    .replace(MYSQL_PREAMBLE, '');
  return lockMs >= 1000 && lockMs >= queryMs / 2
    ? { ...statementOf('waited', sql, lockMs), shape: 'mysql' }
    : statementOf('ran', sql, queryMs);
}
