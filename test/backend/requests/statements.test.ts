import { expect, test } from 'vitest';
import { readStatement, statementShape } from '../../../src/backend/requests/statements.js';
import { lockAcquired, lockWait, slowStatement } from './support.js';

const UPDATE = 'UPDATE stock SET n = n - ? WHERE id = ?';
const mysql = (lock: number) =>
  `# Time: 2027-01-02T09:00:00.000000Z\n# User@Host: shop[shop] @ localhost []  Id: 8\n# Query_time: 2.500000  Lock_time: ${lock} Rows_sent: 0\nuse shop;\nSET timestamp=1798880400;\nUPDATE stock SET n = n - 1\nWHERE id = 4;`;

test.each([
  [slowStatement('UPDATE stock SET n = n - 1\n\tWHERE id = 4;', 2500), 'ran', 2500],
  [
    "LOG:  duration: 2500.000 ms  execute S_1/C_2: UPDATE stock SET n = n - $1 WHERE id = $2\nDETAIL:  parameters: $1 = '1'",
    'ran',
    2500,
  ],
  [
    '2027-01-02 09:00:00.000 UTC,"shop",9,LOG,00000,"duration: 2500 ms  statement: UPDATE stock SET n = n - 1 WHERE id = 4",,,,"psql"',
    'ran',
    2500,
  ],
  [
    JSON.stringify({
      timestamp: '2027-01-02 09:00:00.000 UTC',
      error_severity: 'LOG',
      message: 'duration: 2500 ms  statement: UPDATE stock SET n = n - 1 WHERE id = 4',
    }),
    'ran',
    2500,
  ],
  [lockWait(5), 'waited', 1000.071],
  [lockAcquired(5, 9000), 'stopped waiting', 9000],
  [lockWait(5).replace(/LOG: .*/, 'ERROR:  canceling statement due to lock timeout'), 'stopped waiting', undefined],
  [mysql(0.001), 'ran', 2500],
  [mysql(2.25), 'waited', 2250],
])('reads %s', (record, method, durationMs) => {
  expect(readStatement(record)).toMatchObject({ method, route: UPDATE, durationMs });
});

test('a wait names who holds the lock', () => {
  expect(readStatement(lockWait(5))?.note).toBe('Process holding the lock: 77, on a row of stock');
});

test("an app's own duration is no statement", () => {
  expect(readStatement('INFO job done, duration: 2500 ms')).toBeUndefined();
});

test.each([
  [
    "select * from t1 where id in (1, 2, 3) and a = 'it''s' /* trace=7 */",
    'select * from t1 where id in (?) and a = ?',
  ],
  ["insert into t values (1, 'a'), (2.5, 'b');", 'insert into t values (?)'],
  [
    `select ${'orders.total, '.repeat(40)}x from orders`,
    'select orders.total, orders.total, orders.total… from orders',
  ],
])('the shape of %s', (sql, shape) => {
  expect(statementShape(sql)).toBe(shape);
});
