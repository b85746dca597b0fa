import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeGroup } from '../../../src/log-text/grouping/describe-group.js';

const fingerprints = (messages: string[]) => new Set(messages.map((message) => describeGroup(message).fingerprint));

/** Each format, with two headers that differ in all that a header can. */
const HEADERS: Record<string, [string, string]> = {
  'Spring Boot': [
    '2027-01-02T09:15:00.123+09:00 ERROR 4121 --- [shop] [           main] c.s.order.OrderService   : %s',
    '2027-03-14T23:01:59.001+09:00 ERROR 1 --- [shop] [nio-8080-exec-7] c.s.order.OrderService   : %s',
  ],
  Logback: [
    '09:15:00.123 [main] WARN  com.shop.Orders - %s',
    '19:00:01.999 [Signal Dispatcher] WARN  com.shop.Orders - %s',
  ],
  'a bare thread': [
    '2027-01-02 09:15:00,123 main ERROR Orders - %s',
    '2027-01-03 10:15:00,123 scheduler ERROR Orders - %s',
  ],
  'a request id': [
    '2027-01-02 09:15:00 ERROR [alice,abcdef] requestId=qwerty %s',
    '2027-01-02 09:15:01 ERROR [bob,fedcba] requestId=a81 %s',
  ],
  Python: ['2027-01-02 09:15:00,123 - shop.api - ERROR - %s', '2027-11-12 19:15:00,004 - shop.api - ERROR - %s'],
  loguru: [
    '2027-01-02 09:15:00.123 | ERROR    | shop.api:pay:41 - %s',
    '2027-01-03 09:15:00.123 | ERROR    | shop.api:pay:57 - %s',
  ],
  gunicorn: ['[2027-01-02 09:15:00 +0000] [7] [CRITICAL] %s', '[2027-02-02 09:15:00 +0000] [1207] [CRITICAL] %s'],
  Celery: ['[2027-01-02 09:15:00,123: ERROR/MainProcess] %s', '[2027-01-02 09:15:00,123: ERROR/ForkPoolWorker-2] %s'],
  Rails: [
    'E, [2027-01-02T09:15:00.123456 #7] ERROR -- : [abcdef] %s',
    'E, [2027-01-05T09:15:00.1 #81] ERROR -- : [0a1b] %s',
  ],
  Laravel: [
    '[2027-01-02 09:15:00] production.ERROR: %s {"userId":"ann"} []',
    '[2027-01-03 09:15:00] production.ERROR: %s [] []',
  ],
  NestJS: [
    '[Nest] 7  - 01/02/2027, 9:15:00 AM   ERROR [Orders] %s',
    '[Nest] 81  - 01/12/2027, 11:15:00 PM   ERROR [Orders] %s',
  ],
  winston: [
    '2027-01-02T09:15:00.123Z error: %s {"user":"ann"}',
    '2027-01-03T09:15:00.123Z error: %s {"user":"bob","tries":2}',
  ],
  zap: [
    '2027-01-02T09:15:00.123Z\terror\tshop/pay.go:41\t%s\t{"id": "a"}',
    '2027-01-03T09:15:00.123Z\terror\tshop/pay.go:57\t%s',
  ],
  glog: ['E0102 09:15:00.123456       7 pay.go:41] %s', 'E1112 19:15:00.123456   81234 pay.go:57] %s'],
  Serilog: ['[09:15:00 ERR] %s', '[19:15:01 WRN] %s'],
  '.NET': ['fail: Shop.Orders[0]\n      %s', 'warn: Shop.Orders[12]\r\n      %s\r'],
  'java.util.logging': [
    'Jan 02, 2027 9:15:00 AM com.shop.Orders pay\nSEVERE: %s',
    'Mar 12, 2027 1:15:00 PM com.shop.Orders pay\nSEVERE: %s',
  ],
  syslog: ['Jan  2 09:15:00 alpha shop[7]: %s', 'Nov 12 19:15:00 beta shop[8123]: %s'],
  nginx: [
    '2027/01/02 09:15:00 [error] 7#7: *1 %s, client: 10.0.0.1, server: shop, request: "GET /a HTTP/1.1", host: "shop"',
    '2027/02/02 09:15:00 [error] 8#8: *91 %s, client: ::1, server: _, request: "POST /b HTTP/2.0", referrer: "http://c/"',
  ],
  Apache: [
    '[Sat Jan 02 09:15:00.123456 2027] [proxy:error] [pid 7:tid 1] [client 10.0.0.1:5] %s',
    '[Mon Mar 15 09:15:00.123456 2027] [proxy:error] [pid 8:tid 2] [client ::1:6] %s, referer: http://shop/',
  ],
  PostgreSQL: [
    '2027-01-02 09:15:00.123 CET [7] ann@shop ERROR:  %s',
    '2027-07-02 09:15:00.123 CEST [81] bob@mail ERROR:  %s\n\tSELECT 1',
  ],
  Redis: ['1:M 02 Jan 2027 09:15:00.123 # %s', '27:C 12 Mar 2027 09:15:00.123 # %s'],
  JSON: ['{"level":50,"time":1798881300123,"hostname":"alpha","msg":"%s"}', '{"msg":"%s","level":50,"reqId":"qwerty"}'],
  'JSON behind a prefix': [
    '2027-01-02T09:15:00: {"level":"error","message":"%s"}',
    'web  | {"message":"%s","level":"error"}',
  ],
  logfmt: [
    'time=2027-01-02T09:15:00Z level=ERROR msg="%s" user=ann',
    'level=error ts=1798881300 msg="%s" user=bob tries=2',
  ],
  'no header': ['%s', '\ufeff%s'],
};

describe.each(Object.entries(HEADERS))('%s', (_, headers) => {
  test.each(['Payment failed - card declined', 'connection to db lost', 'Payment error: timeout'])(
    'is dropped from "%s"',
    (text) => {
      const messages = headers.map((header) => header.replace('%s', text));
      expect(messages.map((message) => describeGroup(message).title)).toEqual([text, text]);
      expect(fingerprints(messages).size).toBe(1);
    },
  );
});

test.each([
  ['Order 17 failed after 350ms', 'Order 90211 failed after 1.5 s'],
  ['Session 3f2a9c1e-7b44-4e0d-9a51-0c6f1d2e8b73 expired', 'Session deadbeef expired'],
  ['connect ECONNREFUSED 10.0.0.5:5432', 'connect ECONNREFUSED fe80::abcd:5432', 'connect ECONNREFUSED localhost:5432'],
  ['api.stripe.com is unreachable', 'mail.example.org is unreachable'],
  ['09:15:00 ERROR a.example.com - refused', '09:15:00 ERROR b.example.org - refused'],
  ['report.pdf: No such file', '/srv/uploads/cat.png: No such file'],
  ['Could not mail ann@example.com', 'Could not mail bob.k@shop.test'],
  ['Fetch of https://a.test/x?y=z failed', 'Fetch of http://b/ failed'],
  ['relation "users" does not exist', 'relation "order items" does not exist'],
  ["Product 'Blue Shirt' isn't in stock", "Product 'Hat' isn't in stock"],
  ['Login failed for user alice', 'Login failed for user bob', 'Login failed for user x17'],
  ['User alice not found', 'User bob not found'],
  ['Invalid user admin from 10.0.0.1 port 22', 'Invalid user jared from 10.0.0.2 port 23'],
  ['Job stuck queue=mail state=WAITING', 'Job stuck queue=billing state=ACTIVE'],
  ['Rejected payload {name=Ann, tags={a=b}}', 'Rejected payload {}'],
  ['Peers down: [alpha, beta]', 'Peers down: [gamma]'],
  ['Token expired at Sat Jan 02 09:15:00 KST 2027', 'Token expired at Mon Mar 15 19:15:00 KST 2027'],
  ['Dropped 1 message', 'Dropped 12 messages'],
  ['주문 17번 결제 실패', '주문 90211번 결제 실패'],
  ['Call failed password=[MASKED]', 'Call failed password=none'],
  [
    '10.0.0.1 - - [02/Jan/2027:09:15:00 +0000] "GET /v1/orders/17?x=y HTTP/1.1" 500 12 "-" "curl/8"',
    '::1 - ann [12/Mar/2027:09:15:00 +0000] "GET /v1/orders/9a2f/ HTTP/2.0" 500 0 "http://shop/" "Mozilla/5.0 (X11; Linux)"',
    'GET /v1/orders/3 500 12.5 ms - 41',
    '[GIN] 2027/01/02 - 09:15:00 | 500 |   1.2ms |   10.0.0.1 | GET      "/v1/orders/4"',
    '{"remote_addr":"10.0.0.1","request":"GET /v1/orders/5 HTTP/1.1","status":500}',
    'method=GET path=/v1/orders/6 format=json status=500 duration=12.1',
  ],
])('one group: %s', (...messages) => {
  expect(fingerprints(messages).size).toBe(1);
});

test.each([
  ['Payment failed - timeout', 'Mail failed - timeout'],
  ['2027-01-02 09:15:00 Payment error: timeout', '2027-01-02 09:15:00 Mail error: timeout'],
  ['2027-01-02 09:15:00 ERROR Timeout - retrying', '2027-01-02 09:15:00 ERROR Deadlock - retrying'],
  ['09:15:00 ERROR c.s.Db : Timeout - retrying', '09:15:00 ERROR c.s.Db : Deadlock - retrying'],
  ['ERROR:shop.api:Payment failed', 'ERROR:shop.api:Mail failed'],
  ['09:15:00 ERROR com.shop.Payments - Timed out', '09:15:00 ERROR com.shop.Mail - Timed out'],
  ['Jan  2 09:15:00 alpha shop[7]: cannot start', 'Jan  2 09:15:00 alpha cron[7]: cannot start'],
  ['User deleted from cache', 'User evicted from cache'],
  ['Failed to load user profile', 'Failed to load user settings'],
  ['connect ECONNREFUSED 10.0.0.5:5432', 'connect ETIMEDOUT 10.0.0.5:5432'],
  ['open() "/a" failed (2: No such file or directory)', 'open() "/a" failed (13: Permission denied)'],
  ['Call threw java.net.SocketTimeoutException', 'Call threw io.netty.Http2Exception'],
  ['level=error msg="call failed" err="connection refused"', 'level=error msg="call failed" err="permission denied"'],
  ['2027/01/02 09:15:00 ERROR call failed err="no rows"', '2027/01/02 09:15:00 ERROR call failed err="disk full"'],
  [
    '{"msg":"failed","err":{"type":"Error","message":"no rows"}}',
    '{"msg":"failed","err":{"type":"Error","message":"disk full"}}',
  ],
  ['{"level":"error","what":"no rows"}', '{"level":"error","why":"disk full"}'],
  ['2027-01-02 09:15:00 WARN Check failed:\nlow disk', '2027-01-02 09:15:00 WARN Check failed:\nno network'],
  ['订单17支付失败', '订单17库存不足'],
  [
    '"GET /orders HTTP/1.1" 500 1',
    '"GET /orders HTTP/1.1" 502 1',
    '"POST /orders HTTP/1.1" 500 1',
    '"GET /cart HTTP/1.1" 500 1',
  ],
])('separate groups: %s', (...messages) => {
  expect(fingerprints(messages).size).toBe(messages.length);
});

test('any text gives a fingerprint and a short title, whatever came before it', () => {
  const pieces = [
    '\n',
    ' ',
    '\tat ',
    '{"',
    '"',
    '[',
    ']',
    '=',
    ':',
    '09:15:00',
    '2027-01-02 ',
    'ERROR',
    'a.B(C.java:1)',
    'Caused by: ',
    '#0 ',
    '😀',
  ];
  const text = fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { maxLength: 60, size: 'max' })
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(text, text, (message, other) => {
      const group = describeGroup(message);
      describeGroup(other);
      expect(describeGroup(message)).toEqual(group);
      expect(group.fingerprint).toMatch(/^[\da-f]{12}$/);
      expect(group.title).toMatch(/^[^\n]{1,200}$/);
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('a plain message keeps the fingerprint that is stored for it', () => {
  expect(describeGroup('2027-01-02 09:15:00 ERROR Order 17 failed').fingerprint).toMatchInlineSnapshot(
    `"7ad5e8190225"`,
  );
});
