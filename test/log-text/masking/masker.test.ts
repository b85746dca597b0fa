import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fromByteText, placed, toByteText } from '../../../src/log-text/byte-text.js';
import { createMasker, MASK } from '../../../src/log-text/masking/masker.js';
import { Survey } from '../../../src/log-text/masking/survey.js';
import { patternProblem } from '../../../src/log-text/user-pattern.js';

const masker = createMasker();
const letters = (count: number) => 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7'.repeat(4).slice(0, count);
const edge = (word: string, kind = 'RSA ') => `-----${word} ${kind}PRIVATE ${'KEY'}-----`;

/** What stands between « and » must go, and nothing else. */
const SECRETS = [
  'password=«hunter2»',
  'login user=bob password=«hunter2» ip=10.0.0.1',
  'DB_PASSWORD=«p@ss,w0rd;&!)x» next',
  'clientSecret: «hunter2», retries: 3',
  'spring.datasource.password = «hunter2»',
  'X-API-Key: «hunter2»',
  'api key: «hunter2»',
  'AWS_SECRET_ACCESS_KEY=«abc/def+ghi»',
  'SECRET_KEY_BASE=«hunter2»',
  'User(name=bob, password=«hunter2», age=3)',
  'User{passwd=«hunter2»}',
  'Server=db;Pwd=«hunter2»;Database=shop',
  'smtp_pass=«hunter2» userPw=«hunter2»',
  'password="«two words \\" here»" next',
  "{'password': '«two words»', 'id': 1}",
  '{"password"=>"«hunter2»"}',
  "{ token: '«hunter2»' }",
  '[password] => «hunter2»',
  'password=«{noop}hunter2» next',
  'password=«비밀à번호» 다음',
  '비밀번호: «hunter2»',
  'GET /cb?access_token=«hunter2»&state=1 HTTP/1.1',
  'GET /in?user%5Bpassword%5D=«hunter2»&a=1',
  'GET /in?next=%2Fcb%3Ftoken%3D«hunter2»%26a%3D1 200',
  `GET /map?key=«${letters(24)}»&X-Amz-Signature=«${letters(40)}»`,
  'run --password «hunter2» --verbose',
  "CREATE USER shop WITH PASSWORD '«hunter2»'",
  "CREATE USER shop IDENTIFIED BY '«hunter2»'",
  '<db:password>«hunter2»</db:password>',
  'curl -s -u bob:«hunter2» http://localhost',
  "[(b'authorization', b'«Basic aHVudGVyMg==»')]",
  '{"name":"DB_PASSWORD","value":"«hunter2»"}',
  'Authorization: Bearer «hunter2» from 10.0.0.1',
  'proxy-authorization: Basic «aHVudGVyMg==»',
  'Authorization: «Custom hunter2»',
  'Authorization: «Digest username="bob", response="abc123"»',
  'headers=[authorization:"«Bearer hunter2»", host:"x"]',
  'Cookie: «a=hunter2; theme=dark; b="c"»',
  'Cookie: «prefs={"a":"b","c":1}; sid=hunter2»',
  'running mysqldump -h db -u shop -p«hunter2» shop',
  `POST https://api.telegram.org/bot«123456789:${'aB3'.repeat(12)}»/sendMessage failed`,
  `resumed sessionid=«${'a1'.repeat(16)}» for bob`,
  'a:2:{s:8:"password";s:7:"«hunter2»";s:4:"user";s:3:"bob";}',
  'db:\n  password: «|»\n    «hunter2\n    more»\n  user: bob',
  'GET /cart;jsessionid=«hunter2» API_KEY_PROD=«hunter2»',
  'Set-Cookie: «sid=hunter2; Expires=Wed, 21 Oct 2026 07:28:00 GMT; HttpOnly»',
  `sent Bearer «${letters(20)}» upstream`,
  '{"a":{"Password":"«hun\\"ter2\\\\»","id":1234567890123456789}}',
  '{"body":"{\\"apiKey\\":\\"«hunter2»\\",\\"id\\":1}"}',
  '{"msg":"a\\npassword=«hunter2»\\nb","url":"/x?token=«hunter2»\\u0026a=1"}',
  'postgres://shop:«p@ss:word»@db:5432/shop',
  'redis://:«hunter2»@cache and amqp://a:«b/c+d»@mq',
  `https://«${letters(30)}»@git.example/repo`,
  'shop:«hunter2»@tcp(db:3306)/shop',
  `got «eyJ${letters(20)}.eyJ${letters(30)}.${letters(43)}».`,
  `«${'AKIA'}${'ABCDEFGH23456789'}» «${'ghp'}_${letters(36)}» «${'github'}_pat_${letters(60)}»`,
  `«${'xoxb'}-123456789-${letters(24)}» «${'sk'}_live_${letters(24)}» «${'AIza'}${letters(35)}»`,
  `«${'sk'}-${letters(48)}» «${'sk'}-proj-${letters(48)}» «${'sk'}-ant-api03-${letters(80)}»`,
  `https://discord.com/api/webhooks/«123456789012345678/${letters(68)}» failed`,
  `https://hooks.slack.com/services/«T0123/B0123/${letters(24)}»`,
  `key «${edge('BEGIN')}\n${letters(64)}\n${edge('END')}» loaded`,
  `key «${edge('BEGIN', '')}\n${letters(64)}\n${letters(64)}»`,
  `{"pem":"«${edge('BEGIN', 'EC ')}\\n${letters(64)}»","id":1}`,
  "on field 'password': rejected value «[hunter2]»; codes [Size]",
  '["password"]=> string(7) "«hunter2»" Map(token -> «hunter2»)',
  '{"password":\n  "«hunter2»"}',
  '{\\x22password\\x22:\\x22«two words»\\x22,\\x22id\\x22:1}',
  '{\\u0022token\\u0022:\\u0022«hunter2»\\u0022} {&#34;token&#34;:&#34;«hunter2»&#34;}',
  'LOG,"{""password"":""«two words»"",""id"":1}"',
  "Command '['mysql', '--password', '«hunter2»', '-h']' failed",
  `API_KEY_OPENAI=«${letters(24)}» PASSWORD_DB=«hunter2hunter2»`,
  '<property name="password" value="«two words»"/>',
  'Server=db;Password=«two words»;Encrypt=true',
  `OPENAI_KEY=«${letters(24)}» serviceKey=«hunter2» passwordCheck=«hunter2» API_KEY_V2=«hunter2»`,
  'Cookie: «theme=dark mode; a="x y"; g={"a":0, "b":1}; sid=hunter2»',
  'Authorization: «SharedAccessSignature sr=x&sig=hunter2»',
  'authorization: sso-key «hunter2»',
  'GET /go?to=https%3A%2F%2Fbob%3A«hunter2»%40host&hook=hooks.slack.com%2Fservices%2F«T0%2FB0%2Fhunter2»',
  'Invalid password: «sunshine» for bob, invalid token: «a1b2c3» for bob',
  'paid with «4111111111111111», «5555-5555-5555-4444» and «3782 822463 10005».',
  'resident «900101-1234567» and 주민번호«9001011234568»',
];

const HARMLESS = [
  'at 1773044130123 and 1704067200000, 1773044130123456, 1773044130123456789',
  'id 123e4567-e89b-12d3-a456-426614174000 and 41111111-1111-1111-1111-411111111111',
  'commit 9fceb02d0ae598e95dc970b74767f19372d61af8',
  'tokenCount=5 max_tokens=100 token_type=bearer passwordPolicy=strict secretName=db',
  '\tat org.example.PasswordEncoder.matches(PasswordEncoder.java:41)',
  '\tat Token::parse (secret.go:12) if token == nil',
  'c.e.security.JwtToken   : issued for bob',
  'Failed password for root; token expired; reset the password now',
  "Access denied for user 'a'@'b' (using password: YES)",
  'could not refresh token: connection refused',
  'bypass=true pass=3 compass: north --- PASS: TestLogin key=orders PWD=/home/shop',
  "fields [\"password\", \"email\"] and ('token', 'name', 'id')",
  'orderId=4111111111111111 ratio 0.4111111111111111 sum 4111111111111112',
  'http://localhost:8080/users/bob@example.com and git@example.com:shop.git',
  'task-0123456789abcdef0123456789 disk-usage risk-assessment-for-the-quarter',
  '{"msg":"enter password:","url":"/reset?token=","password":null,"secret":"","auth":{"user":"bob"}}',
  'Bearer authentication failed',
  'failed to get token: dial tcp 10.0.0.1:443; error validating credentials: user not found',
  "fernet.InvalidToken: Signature has expired. Unexpected token: '<'",
  'POST /oauth/token: 401 at verify (/app/auth/token:12:5)',
  'ERROR:shop.token:Refresh failed',
  'UPDATE users SET password=?,name=? WHERE token = $1 token: <nil> read password: EOF',
  'CACHE_KEY=orders-by-customer-2026 SORT_KEY=name TOKEN_TTL=86400000 SECRET_NAME=shop2026 TOKEN_URL=https://a1/token',
  'running mysql -u shop -p shop --port 3306',
  'sessionId=1901923426 at spark://CoarseGrainedScheduler@10.0.0.1:48069',
  '2026-03-09 08:15:30.123 20260309-1234567 010-1234-5678',
];

describe('built-in rules', () => {
  test.each(SECRETS)('mask %s', (marked) => {
    const text = marked.replace(/[«»]/g, '');
    const masked = marked.replace(/«[^»]*»/g, MASK);
    expect(masker.mask(text)).toBe(masked);
    expect(fromByteText(masker.maskBytes(placed(toByteText(text))))).toBe(masked);
    expect(masker.mask(masked)).toBe(masked);
  });

  test.each(SECRETS)('mask within JSON, once and twice escaped: %s', (marked) => {
    const wrap = (text: string) => JSON.stringify({ message: text, id: 1 });
    const text = marked.replace(/[«»]/g, '');
    const masked = marked.replace(/«[^»]*»/g, MASK);
    expect(masker.mask(wrap(text))).toBe(wrap(masked));
    expect(masker.mask(wrap(wrap(text)))).toBe(wrap(wrap(masked)));
  });

  test('find a secret wherever it stands', () => {
    for (const marked of SECRETS) {
      for (let shift = 0; shift < 9; shift++) {
        const text = ' '.repeat(shift) + marked;
        expect(masker.mask(text.replace(/[«»]/g, ''))).toBe(text.replace(/«[^»]*»/g, MASK));
      }
    }
  });

  test.each(HARMLESS)('leave %s', (text) => {
    expect(masker.mask(text)).toBe(text);
  });

  test('turn a secret number, list or object into a string', () => {
    const value = {
      password: 1234,
      paid: 4111111111111111,
      cookie: ['a=]', 'b'],
      credentials: { a: { b: '}' } },
      id: 1,
    };
    const masked = { password: MASK, paid: MASK, cookie: MASK, credentials: MASK, id: 1 };
    expect(JSON.parse(masker.mask(JSON.stringify(value)))).toEqual(masked);
    expect(JSON.parse(JSON.parse(masker.mask(JSON.stringify({ body: JSON.stringify(value) }))).body)).toEqual(masked);
  });

  test('keep any JSON valid, whatever the patterns match', () => {
    const greedy = createMasker({ emails: true, patterns: ['acct-\\S+', '\\d{3}', 'u00'] });
    const pieces = [
      'password',
      'Cookie',
      'token=',
      ': ',
      '"',
      "'",
      '\\',
      '\n',
      '\x01',
      '{',
      ']',
      ',',
      'acct-',
      'a@b.co',
      '1234',
      edge('BEGIN'),
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
    const value = fc.oneof(text, fc.integer(), fc.array(text), fc.dictionary(text, text));
    fc.assert(
      fc.property(fc.dictionary(text, value), fc.constantFrom(masker, greedy), (object, each) => {
        expect(() => JSON.parse(each.mask(JSON.stringify(object)))).not.toThrow();
      }),
      { seed: 1, numRuns: 1500 },
    );
  });

  test('mask the lines of a surveyed chunk as each alone, in any order', () => {
    const examples = [...SECRETS, ...HARMLESS].map((text) => toByteText(text.replace(/[«»]/g, '')));
    const lines = fc.array(fc.constantFrom(...examples), { minLength: 1, maxLength: 12 });
    fc.assert(
      fc.property(lines, fc.array(fc.nat(), { minLength: 20 }), (lines, order) => {
        const alone = lines.map((line) => masker.maskBytes(placed(line)));
        const chunk = placed(lines.join('\n'));
        const survey = new Survey(chunk);
        for (const index of [...lines.keys(), ...order.map((pick) => pick % lines.length)]) {
          const at = lines.slice(0, index).join('').length + index;
          const part = { text: lines[index], view: chunk.view, at };
          expect(masker.maskBytes(part, survey)).toBe(alone[index]);
          expect(masker.maskBytes(part)).toBe(alone[index]);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("a user's rules", () => {
  test('e-mail addresses go only when asked', () => {
    expect(masker.mask('to bob.k+x@mail.example.com.')).toBe('to bob.k+x@mail.example.com.');
    expect(createMasker({ emails: true }).mask('to bob.k+x@mail.example.com. lodash@4.17.21')).toBe(
      `to ${MASK}. lodash@4.17.21`,
    );
  });

  test('patterns match characters, not bytes', () => {
    const own = createMasker({ patterns: ['고객 .{3}', '(?i)acct-\\d+', 'x*'] });
    expect(fromByteText(own.maskBytes(placed(toByteText('😀 고객 홍길동 ACCT-12 끝'))))).toBe(`😀 ${MASK} ${MASK} 끝`);
  });

  test('a pattern that RE2 cannot run is explained', () => {
    expect(patternProblem('(a)\\1')).toMatch(/backreferences/);
    expect(patternProblem('(a+)+$')).toBeUndefined();
  });
});

// These finish in milliseconds. With quadratic time or worse, they run into the test's time limit.
describe('near misses of 256 KiB', () => {
  test('of a pattern that freezes other engines', () => {
    const text = `${'a'.repeat(256 * 1024)}!`;
    expect(createMasker({ patterns: ['(a+)+$'] }).mask(text)).toBe(text);
  });

  test('of every built-in rule', () => {
    const all = createMasker({ emails: true });
    const openings = SECRETS.map((marked) => marked.replace(/«(.{0,6}).*/s, '$1'));
    for (const unit of [
      ...openings,
      'key=',
      'eyJ-',
      '=eyJ',
      '\\',
      ' ',
      '1',
      '1-',
      'a.',
      '://a:',
      'sk-',
      'tokens={',
      '-----BEGIN ',
    ]) {
      const text = `password ${unit.repeat((256 * 1024) / unit.length)} @`;
      expect(all.mask(text).startsWith('password ')).toBe(true);
    }
  });
});
