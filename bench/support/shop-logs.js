// Seeded, varied logs of a shop's services. A request leaves a few lines that share its id, and no line comes twice.

const WORDS = `amber basket cable desk eraser filter glove hammer inkjet jacket kettle lamp mirror notebook oven pillow
quilt router saddle teapot umbrella vase wallet yarn zipper bench candle drill easel funnel grill helmet`.split(/\s+/);
const CITIES = ['서울', '부산', 'Lisbon', 'Osaka', 'Denver', 'Zürich', 'Leeds', 'Perth'];
const FRAMES = [
  'org.springframework.web.servlet.FrameworkServlet.service(FrameworkServlet.java:885)',
  'org.apache.catalina.core.ApplicationFilterChain.doFilter(ApplicationFilterChain.java:149)',
  'java.base/java.lang.reflect.Method.invoke(Method.java:580)',
  'org.springframework.aop.framework.CglibAopProxy.intercept(CglibAopProxy.java:717)',
  'org.apache.tomcat.util.net.NioEndpoint$SocketProcessor.doRun(NioEndpoint.java:1741)',
];
const FAILURES = ['java.net.SocketTimeoutException: Read timed out', 'java.lang.IllegalStateException: cart is closed'];

const INFO = [
  ['web.OrderController', (r) => `checkout of order ${r.below(1e7)} completed in ${r.below(900)} ms`],
  ['web.AccessLog', (r) => `GET /api/v1/products/${r.pick(WORDS)}?page=${r.below(9)} 200 ${r.below(300)}ms`],
  ['web.AccessLog', (r) => `POST /api/v1/carts/${r.below(1e6)}/items 201 ${r.below(120)}ms`],
  ['repo.StockRepository', (r) => `reserved ${1 + r.below(5)} of ${r.pick(WORDS)} in warehouse ${r.pick(CITIES)}`],
  ['service.CartService', (r) => `loaded the basket of user ${r.below(50_000)} from the cache, items=${r.below(12)}`],
  ['service.SearchService', (r) => `query "${r.pick(WORDS)} ${r.pick(WORDS)}" gave ${r.below(400)} results`],
  ['service.PaymentService', (r) => `authorized ${r.below(900)}.${r.below(10)}0 EUR with the default provider`],
  ['client.ShippingClient', (r) => `배송 준비를 시작합니다 city=${r.pick(CITIES)}`],
  ['security.SessionFilter', (r) => `session of user ${r.below(50_000)} is valid for ${r.below(60)} more minutes`],
];
const WARN = [
  ['repo.StockRepository', (r) => `slow query on stock took ${900 + r.below(4000)} ms`],
  ['client.ShippingClient', (r) => `retrying the carrier, attempt ${1 + r.below(3)} of 3`],
  ['security.SessionFilter', (r) => `login refused for user ${r.below(50_000)} password=hunter${r.below(1e6)}`],
];

/** Not that of the other workloads, whose 32 bits of state would give two servers the same ids. */
function randomSource(seed) {
  let [a, b, c, count] = [seed, 0x9e3779b9, 0x243f6a88, 1];
  const next = () => {
    const result = (a + b + count++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    return (result >>> 0) / 2 ** 32;
  };
  for (let round = 0; round < 12; round++) next();
  const below = (limit) => Math.floor(next() * limit);
  return { next, below, pick: (list) => list[below(list.length)] };
}

function failure(r) {
  const own = `com.example.shop.service.PaymentService.${r.pick(['charge', 'refund', 'capture'])}(PaymentService.java:88)`;
  const frames = Array.from({ length: 10 + r.below(20) }, (_, depth) => FRAMES[(depth * depth) % FRAMES.length]);
  return [`payment of order ${r.below(1e7)} failed\n${r.pick(FAILURES)}`, own, ...frames].join('\n\tat ');
}

/** Returns a function that makes the next event, `{ts, level, message, requestId}`. */
export function shopLog(seed) {
  const random = randomSource(seed);
  const hex = (digits) =>
    random
      .below(16 ** digits)
      .toString(16)
      .padStart(digits, '0');
  const newId = () => `${hex(4)}${hex(4)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(4)}${hex(4)}${hex(4)}`;
  const running = Array.from({ length: 10 }, newId);
  return (ts) => {
    const thread = random.below(running.length);
    if (random.next() < 0.25) running[thread] = newId();
    const chance = random.next();
    const level = chance < 0.01 ? 'ERROR' : chance < 0.04 ? 'WARN' : 'INFO';
    const [logger, text] =
      level === 'ERROR' ? ['service.PaymentService', failure] : random.pick(level === 'WARN' ? WARN : INFO);
    const header = `${new Date(ts).toISOString()} ${level.padStart(5)} 4127 --- [exec-${thread}] c.e.shop.${logger}`;
    return { ts, level, message: `${header} : [${running[thread]}] ${text(random)}`, requestId: running[thread] };
  };
}
