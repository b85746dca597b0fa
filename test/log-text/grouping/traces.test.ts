import { describe, expect, test } from 'vitest';
import { describeGroup } from '../../../src/log-text/grouping/describe-group.js';
import { belongsToApplication, parseFrame } from '../../../src/log-text/grouping/frames.js';

/** `where` is the function with the bug; `line`, `who` and `caller` vary between its occurrences. */
interface Variant {
  where: string;
  line: number;
  who: string;
  caller: string;
}

const node = ({ where, line, who, caller }: Variant) => `Error: Checkout failed for ${who}
    at checkout (/srv/releases/2027010${line}/orders.js:${line}:11)
    at async ${caller} (/srv/app/routes.js:7:3) {
  [cause]: TypeError: no price for ${who}
      at Array.map (<anonymous>)
      at parse (/srv/app/node_modules/money/index.js:3:1)
      at ${where} (/srv/releases/2027010${line}/cart.js:${line}:9)
      at checkout (/srv/releases/2027010${line}/orders.js:9:11)
      at async ${caller} (/srv/app/routes.js:7:3)
}`;

const LANGUAGES: [string, (variant: Variant) => string, string, string][] = [
  [
    'Java',
    ({
      where,
      line,
      who,
      caller,
    }) => `2027-01-02 09:15:00.123 ERROR 7 --- [exec-${line}] o.a.c.c.C.[.[.[/].[dispatcherServlet] : Failed for ${who}

jakarta.servlet.ServletException: Request processing failed: java.lang.IllegalStateException
\tat org.springframework.web.servlet.FrameworkServlet.service(FrameworkServlet.java:885) ~[spring-webmvc-6.1.jar:6.1]
\tat com.shop.web.${caller}.run(Entry.java:12) ~[classes/:na]
Caused by: java.lang.NumberFormatException: not a price: ${who}
\tat java.base/java.lang.Integer.parseInt(Integer.java:668) ~[na:na]
\tat com.shop.Cart$$SpringCGLIB$$${line}.${where}(<generated>) ~[classes/:na]
\tat com.shop.Cart.${where}(Cart.java:${line}) ~[classes/:na]
\tat com.shop.Orders.lambda$checkout$${line}(Orders.java:9) ~[classes/:na]
\t... 41 common frames omitted
\tSuppressed: java.io.IOException: close failed
\t\tat com.shop.${caller}.close(Entry.java:3)`,
    'java.lang.NumberFormatException: not a price: ann',
    'com.shop.Cart.total(Cart.java:41)',
  ],
  [
    'Python',
    ({ where, line, who, caller }) => `2027-01-02 09:15:00,123 ERROR Failed for ${who}
Traceback (most recent call last):
  File "/app/orders.py", line 9, in checkout
    cart.${where}()
  File "/app/cart.py", line ${line}, in ${where}
    return Decimal(price)
           ^^^^^^^^^^^^^^
  File "/usr/lib/python3.12/decimal.py", line 3, in __new__
    raise InvalidOperation(text)
decimal.InvalidOperation: ${who}

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/app/web.py", line 7, in ${caller}
    checkout()
RuntimeError: checkout failed`,
    'decimal.InvalidOperation: ann',
    'File "/app/cart.py", line 41, in total',
  ],
  ['Node', node, 'TypeError: no price for ann', 'total (/srv/releases/202701041/cart.js:41:9)'],
  [
    'pino',
    (variant) =>
      JSON.stringify({ level: 50, msg: `failed for ${variant.who}`, err: { type: 'Error', stack: node(variant) } }),
    'TypeError: no price for ann',
    'total (/srv/releases/202701041/cart.js:41:9)',
  ],
  [
    'Go',
    ({
      where,
      line,
      caller,
    }) => `2027/01/02 09:15:00 http: panic serving 10.0.0.1:${line}: runtime error: index out of range [${line}] with length 0
goroutine ${line} [running]:
net/http.(*conn).serve.func1()
\t/usr/local/go/src/net/http/server.go:1907 +0xbd
panic({0x6f1e00?, 0x9f32b0?})
\t/usr/local/go/src/runtime/panic.go:860 +0x13a
shop/cart.(*Cart).${where}(0xc000${line}, {0x1, 0x2})
\t/go/src/shop/cart/cart.go:${line} +0x1d
shop/orders.Checkout(...)
\t/go/src/shop/orders/orders.go:9
main.${caller}()
\t/go/src/shop/main.go:7 +0x86`,
    'panic: runtime error: index out of range [41] with length 0',
    'shop/cart.(*Cart).total (/go/src/shop/cart/cart.go:41)',
  ],
  [
    '.NET',
    ({ where, line, who, caller }) => `fail: Microsoft.AspNetCore.Diagnostics.ExceptionHandlerMiddleware[1]
      An unhandled exception has occurred while executing the request.
      System.InvalidOperationException: Checkout failed for ${who}
       ---> System.FormatException: not a price: ${who}
         at System.Int32.Parse(String s)
         at Shop.Cart.${where}(String price) in C:\\src\\Cart.cs:line ${line}
         at Shop.Orders.<Checkout>d__${line}.MoveNext() in C:\\src\\Orders.cs:line 9
         --- End of inner exception stack trace ---
         at Shop.Web.${caller}()`,
    'System.FormatException: not a price: ann',
    'Shop.Cart.total(String price) in C:\\src\\Cart.cs:line 41',
  ],
  [
    'Ruby',
    ({ where, line, who, caller }) => `orders.rb:11:in 'Orders#checkout': failed for ${who} (RuntimeError)
\tfrom web.rb:7:in '${caller}'
/usr/local/bundle/gems/money-6.1/lib/money.rb:3:in 'Money.parse': not a price: ${who} (Money::Invalid)
\tfrom cart.rb:${line}:in 'Cart#${where}'
\tfrom orders.rb:9:in 'Orders#checkout'
\tfrom web.rb:7:in '${caller}'`,
    'Money::Invalid: not a price: ann',
    "cart.rb:41:in 'Cart#total'",
  ],
  [
    'Rails',
    ({ where, line, who, caller }) => `F, [2027-01-02T09:15:00.123456 #7] FATAL -- : [${who}-${line}]
[${who}-${line}] NoMethodError (undefined method \`price' for ${who}):
[${who}-${line}]
[${who}-${line}] app/models/cart.rb:${line}:in \`${where}'
[${who}-${line}] app/models/order.rb:9:in \`checkout'
[${who}-${line}] app/controllers/orders_controller.rb:7:in \`${caller}'`,
    "NoMethodError: undefined method `price' for ann",
    "app/models/cart.rb:41:in `total'",
  ],
  [
    'PHP',
    ({
      where,
      line,
      who,
      caller,
    }) => `[02-Jan-2027 09:15:00 UTC] PHP Fatal error:  Uncaught DomainException: no price for ${who} in /app/Cart.php:${line}
Stack trace:
#0 /app/Orders.php(9): Cart->${where}('${who}')
#1 /app/${caller}.php(7): Orders->checkout()
#2 {main}

Next RuntimeException: Checkout failed in /app/Orders.php:11
Stack trace:
#0 /app/${caller}.php(7): Orders->checkout()
#1 {main}`,
    'DomainException: no price for ann',
    '/app/Cart.php:41',
  ],
  [
    'Laravel',
    ({
      where,
      line,
      who,
      caller,
    }) => String.raw`[2027-01-02 09:15:00] production.ERROR: Query failed {"userId":${line},"exception":"[object] (Illuminate\\Database\\QueryException(code: 0): Query failed at /app/vendor/laravel/Connection.php:7)
[stacktrace]
#0 /app/app/${caller}.php(7): App\\Orders->checkout()
#1 {main}

[previous exception] [object] (App\\Money\\Overdrawn(code: 7): no funds for ${who} at /app/vendor/money/Wallet.php:3)
[stacktrace]
#0 /app/app/Cart.php(${line}): Money\\Wallet->take('${who}')
#1 /app/app/Orders.php(9): App\\Cart->${where}()
#2 /app/app/${caller}.php(7): App\\Orders->checkout()
"}`,
    String.raw`App\Money\Overdrawn: no funds for ann`,
    String.raw`/app/app/Cart.php(41): Money\Wallet->take`,
  ],
];

describe.each(LANGUAGES)('%s', (_, trace, rootCause, appFrame) => {
  const first = { where: 'total', line: 41, who: 'ann', caller: 'web' };
  const group = describeGroup(trace(first));

  test('names the root cause and the nearest frame of the application', () => {
    expect(group).toMatchObject({ rootCause, appFrame: expect.stringContaining(appFrame) });
  });

  test('one bug is one group, whatever its values, line numbers, callers and line endings', () => {
    const again = trace({ where: 'total', line: 57, who: 'bob', caller: 'job' });
    expect(describeGroup(again).fingerprint).toBe(group.fingerprint);
    expect(describeGroup(again.replaceAll('\n', '\r\n')).fingerprint).toBe(group.fingerprint);
  });

  test('two bugs behind one wrapper are two groups', () => {
    expect(describeGroup(trace({ ...first, where: 'tax' })).fingerprint).not.toBe(group.fingerprint);
  });
});

const java = (exception: string, ...methods: string[]) =>
  describeGroup([exception, ...methods.map((method) => `\tat ${method}(A.java:1)`)].join('\n')).fingerprint;

test('two types of exception in one place are two groups', () => {
  expect(java('java.io.IOException', 'shop.A.a')).not.toBe(java('java.lang.NullPointerException', 'shop.A.a'));
});

test('with no frame of the application, the message decides', () => {
  const failing = (message: string) => java(`java.net.SocketException: ${message}`, 'java.net.Socket.connect');
  expect(failing('reset by 10.0.0.1')).toBe(failing('reset by 10.0.0.2'));
  expect(failing('reset by 10.0.0.1')).not.toBe(failing('too many open files'));
});

test('running out of memory or of stack is one group, wherever it strikes', () => {
  const [memory, stack] = ['java.lang.OutOfMemoryError: Java heap space', 'java.lang.StackOverflowError'];
  expect(java(memory, 'shop.A.a')).toBe(java(memory, 'shop.B.b'));
  expect(java(stack, 'shop.A.a', 'shop.B.b', 'shop.A.a')).toBe(java(stack, 'shop.B.b', 'shop.A.a', 'shop.B.b'));
});

test('two bugs in unnamed functions of one file are two groups', () => {
  const failing = (message: string) => describeGroup(`TypeError: ${message}\n    at /app/routes.js:7:3`).fingerprint;
  expect(failing('cart.total is not a function')).not.toBe(failing("Cannot read properties of null (reading 'id')"));
});

test.each([
  ['\tat com.shop.Cart.total(Cart.java:41)', '\tat org.hibernate.Session.load(Session.java:1)'],
  ['    at total (file:///app/cart.js:41:9)', '    at process.tick (node:internal/process/task_queues:95:5)'],
  [
    '  File "/app/cart.py", line 41, in total',
    '  File "/venv/lib/python3.12/site-packages/flask/app.py", line 1, in run',
  ],
  ['\t/src/shop/cart.go:41 +0x1d', '\t/root/go/pkg/mod/github.com/gin-gonic/gin@v1.10.0/context.go:185 +0x2b'],
  ['   at Shop.Cart.Total()', '   at Microsoft.AspNetCore.Routing.EndpointMiddleware.Invoke(HttpContext context)'],
  ["app/models/cart.rb:41:in 'total'", "actionpack (7.1.3) lib/action_controller/metal.rb:2:in 'dispatch'"],
  ['#0 /app/Cart.php(41): f()', '#0 /app/vendor/laravel/Router.php(1): f()'],
  ['    at /app/cart.js:41:9', 'at least 3 (three) tries failed'],
])('%s is a frame of the application', (own, other) => {
  const frames = [own, other].map((line) => parseFrame(line));
  expect(frames.map((frame) => frame !== undefined && belongsToApplication(frame))).toEqual([true, false]);
});
