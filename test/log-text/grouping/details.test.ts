import { expect, test } from 'vitest';
import { describeGroup } from '../../../src/log-text/grouping/describe-group.js';

const group = (message: string) => describeGroup(message).fingerprint;

/** In each text, § is what tells two bugs apart, and ¤ a number that differs between occurrences of one. */
const KINDS: Record<string, [text: string, one: string, another: string][]> = {
  task: [
    [
      'Task shop.§[¤a] raised\nTraceback (most recent call last):\n  File "/a.py", line 1, in run\nTimeoutError',
      'mail',
      'pay',
    ],
    ['Task §[¤a1b2c3d-1111] raised unexpected: TimeoutError()', 'shop.tasks.mail', 'shop.tasks.charge'],
    ['Job "§ (trigger: interval[0:0¤:00])" raised an exception', 'send_mail', 'sync_s3'],
    ['level=error msg="run failed" job=§ run=¤', 'nightly-backup', 'cleanup'],
    ['{"level":"error","msg":"run failed","task":"§","try":¤}', 'mail', 'charge'],
    ['2027-01-02T09:15:00Z pid=¤ tid=a class=§ jid=f¤ WARN: timed out', 'MailJob', 'Billing::ChargeJob'],
    ['ERROR job § failed after ¤ tries', 'backup', 'cleanup'],
  ],
  exhaustion: [
    ['java.io.IOException: §\n\tat com.shop.Export.write(Export.java:¤)', 'Broken pipe', 'No space left on device'],
    [
      'Traceback (most recent call last):\n  File "/app/db.py", line ¤, in connect\npsycopg2.OperationalError: §',
      'Connection refused',
      'FATAL: sorry, too many clients already',
    ],
  ],
  code: [
    ['ERROR payment ¤ failed: code=§', '51', '54'],
    ['ERROR export ¤ ended with exit code §', '1', '137'],
    ['ERROR query ¤ failed: §', 'ORA-00942', 'ORA-01017'],
    ['ERROR SQLSTATE[§] in query ¤', '23505', '40P01'],
    ['ERROR upstream answered § after ¤ ms', '502', '404'],
    ['ERROR call ¤ failed [§]', 'ECONNRESET', 'EPIPE'],
    ['{"msg":"charge ¤ failed","err":{"message":"declined","code":"§"}}', 'card_expired', 'no_funds'],
    ["Error: query ¤\n    at save (/app/db.js:¤:1) {\n  code: '§'\n}", 'P2002', 'P2025'],
    ['Traceback (most recent call last):\n  File "/app/a.py", line ¤, in save\nOSError: [Errno §] x', '28', '13'],
  ],
  upstream: [
    [
      '2027/01/02 09:15:00 [error] 7#7: *¤ upstream timed out, client: 10.0.0.¤, server: shop, upstream: "http://§/a/¤"',
      '10.0.1.5:8080',
      '10.0.1.6:8080',
    ],
    [
      '[Sat Jan 02 09:15:00.1 2027] [proxy:error] [pid ¤] [client 10.0.0.1:4¤] (111)Connection refused: AH00957: http: attempt to connect to § (*) failed',
      '127.0.0.1:8081',
      '127.0.0.1:8082',
    ],
    ['ERROR dial tcp 172.18.0.¤:§: connect: connection refused', '50051', '50052'],
    ['ERROR dial tcp: lookup § on 127.0.0.1¤:53: no such host', 'db.internal', 'cache.internal'],
    ['Error: connect ECONNREFUSED 10.0.0.¤:§\n    at done (node:net:1:1)', '5432', '6379'],
    ["ERROR HTTPConnectionPool(host='§', port=80): Max retries exceeded with url: /a/¤", 'cart', 'pay'],
    [
      'a.SqlException: Connection to §:5432 refused\n\tat shop.Db.open(Db.java:¤)\nCaused by: java.net.ConnectException: Connection refused\n\t... 1 more',
      'orders',
      'members',
    ],
  ],
  place: [
    ["thread 'w¤' panicked at §:\ncalled `Option::unwrap()` on a `None` value", 'src/a.rs:41:10', 'src/a.rs:77:22'],
    ["thread 'main' panicked at 'no item ¤', src/§.rs:¤:10", 'orders', 'members'],
    ['PHP Warning:  Undefined variable $total in /app/§.php on line ¤', 'cart', 'order'],
    [
      '#\n# A fatal error has been detected:\n#  SIGSEGV (0xb) at pc=0x¤\n# Problematic frame:\n# C  [§.so+0x¤]',
      'libzip',
      'libjvm',
    ],
    ['[error] GenServer #PID<0.¤.0> terminating\n** (KeyError) no\n    (shop 0.¤.0) lib/a.ex:¤: Shop.§/1', 'a', 'b'],
    [
      'Unhandled exception:\nFormatException: ¤\n#0      int.parse (dart:core/a.dart:1:1)\n#1      § (package:shop/a.dart:¤:5)',
      'a',
      'b',
    ],
    ['web-1  | Error: no ¤\nweb-1  |     at § (/app/a.js:¤:1)', 'total', 'tax'],
    [
      'Jan  2 09:15:0¤ web shop[7]: Traceback (most recent call last):\nJan  2 09:15:0¤ web shop[7]:   File "/a.py", line 1, in §\nJan  2 09:15:0¤ web shop[7]: KeyError: 1',
      'total',
      'tax',
    ],
  ],
  explanation: [
    [
      '2027-01-02 09:15:00 ERROR 7 --- [main] o.s.b.d.Reporter : \n\n****\nAPPLICATION FAILED TO START\n****\n\nDescription:\n\n§ ¤',
      'Port in use',
      'No DataSource',
    ],
    [
      '{"message":"\\n\\n****\\nAPPLICATION FAILED TO START\\n****\\n\\nDescription:\\n\\n§ ¤"}',
      'Port in use',
      'No bean',
    ],
    ["terminate called after throwing an instance of 'std::runtime_error'\n  what():  § ¤", 'no cart', 'no stock'],
    [
      '=CRASH REPORT==== 2-Jan-2027::09:15:00 ===\n  crasher:\n    pid: <0.¤.0>\n    exception error: §',
      'badarg',
      'undef',
    ],
    ['2027-01-02 09:15:00 ERROR POST /orders/¤ 500 in 3 ms: §', 'card declined', 'out of stock'],
  ],
  route: [
    [
      '{"req":{"method":"GET","url":"/§/¤"},"res":{"statusCode":500},"err":{"message":"failed with status code 500"}}',
      'cart',
      'pay',
    ],
    ['2027-01-02 09:15:00 10.0.0.1 GET /§/¤ - 443 - 10.0.0.¤ curl - 500 0 0 1¤', 'cart', 'pay'],
    ['2027/01/02 09:15:00 "GET http://shop/§/¤ HTTP/1.1" from 10.0.0.1:500¤ - 500 12B in ¤ms', 'cart', 'pay'],
    ['[Sat Jan  2 09:15:00 2027] 127.0.0.1:500¤ [500]: GET /§/¤', 'cart', 'pay'],
    ['[E 270102 09:15:00 web:1] 500 GET /§/¤ (10.0.0.¤) 1.¤ms', 'cart', 'pay'],
    ['2027-01-02 09:15:00.000 +00:00 [INF] HTTP GET /§/¤ responded 500 in ¤ ms', 'cart', 'pay'],
  ],
};

const cases = Object.entries(KINDS).flatMap(([kind, rows]) => rows.map((row) => [kind, ...row]));

test.each(cases)('the %s tells bugs apart: %s', (_, text, one, another) => {
  const fill = (detail: string, number: string) => group(text.replaceAll('§', detail).replaceAll('¤', number));
  expect(fill(one, '3')).toBe(fill(one, '8'));
  expect(fill(one, '3')).not.toBe(fill(another, '3'));
});

test.each([
  'Coupon code SAVE¤ has expired',
  'No address for zip code 1000¤',
  'Job a¤f3c failed',
  'Failed to decode ¤ frames with hashCode=¤',
  'Order ORD-881¤ returned 50¤ rows',
  'Connection to 10.0.0.¤:5321¤ was reset',
  'Refused a connection from 10.0.0.¤:100¤',
  'read tcp 10.0.0.1:100¤->10.0.0.5:5432: upstream closed',
  'Could not connect at 09:1¤',
])('a value that only looks like one of those splits nothing: %s', (text) => {
  expect(group(text.replaceAll('¤', '3'))).toBe(group(text.replaceAll('¤', '8')));
});

test.each([
  ['2027/01/02 09:15:00 [error] 7#7: *1 connect() failed, client: ::1, server: _, upstream: "http://db:81/a"', 'db:81'],
  ['2027-01-02 09:15:00 ERROR 10.0.0.5:5432 - connection refused', '10.0.0.5:5432'],
  ['{"msg":"no database","err":{"code":"ECONNREFUSED","address":"10.0.0.5","port":5432}}', '10.0.0.5:5432'],
  [`ERROR ${'a long story '.repeat(20)}connect ECONNREFUSED cache:6379`, 'cache:6379'],
  [
    'ERROR Checkout failed\njava.net.ConnectException: Connection refused: pay/10.0.0.5:8080\n\tat shop.A.a(A.java:1)',
    'pay:8080',
  ],
])('a title keeps the host and port that refused: %s', (message, address) => {
  expect(describeGroup(message).title).toContain(address);
});

const traceback = (exception: string, ...frames: [name: string, source?: string][]) =>
  [
    'Traceback (most recent call last):',
    ...frames.map(([name, source = 'call()']) => `  File "/app/a.py", line 1, in ${name}\n    ${source}`),
    exception,
  ].join('\n');
const handled = (first: string, second: string) =>
  describeGroup(`${first}\n\nDuring handling of the above exception, another exception occurred:\n\n${second}`);

test('after an exception that was handled, the failure that followed decides', () => {
  const failure = traceback('TimeoutError: no reply', ['load'], ['query']);
  const afterMiss = handled(traceback('OSError: [Errno 2] no cache', ['load']), failure);
  expect(afterMiss).toMatchObject({ rootCause: 'TimeoutError: no reply', fingerprint: group(failure) });
});

test('a handler that raises its own exception hides neither the cause nor what it raised', () => {
  const wrapped = (bug: string, raised: string) =>
    handled(traceback('KeyError: 1', ['checkout'], [bug]), traceback(raised, ['checkout', `raise ${raised}`]));
  const groups = [wrapped('total', 'Failed'), wrapped('tax', 'Failed'), wrapped('total', 'Denied')];
  expect(new Set(groups.map(({ fingerprint }) => fingerprint)).size).toBe(3);
  expect(groups[0].rootCause).toBe('KeyError: 1');
});

test('a traceback in a box, with its path wrapped, is the group of the plain one', () => {
  const box = [
    '╭─ Traceback (most recent call last) ─╮',
    '│ /app/a.py:1 in main                 │',
    '│                                     │',
    '│ /srv/releases/current/shop-web/app/ │',
    '│ a.py:1 in total                     │',
    '│                                     │',
    '│ ❱ 1 │   call()                      │',
    '╰─────────────────────────────────────╯',
    'KeyError: 1',
  ];
  const plain = group(traceback('KeyError: 1', ['main'], ['total']));
  expect(group(box.join('\n'))).toBe(plain);
  expect(group(['    ERROR    failed', ...box.map((line) => `             ${line}`)].join('\n'))).toBe(plain);
});

test("a panic inside Rust's library counts by the app's frame under it", () => {
  const panic = (file: string) =>
    `thread 'main' panicked at /rustc/5980/library/core/src/time.rs:1:9:\noverflow\n   0: a\n      at ./src/${file}.rs:3:4`;
  expect(group(panic('orders'))).not.toBe(group(panic('members')));
});
