// Seeded logs for the benchmark. Every secret holds SECRET, and a numbered event `order <n> `, so the sink can check them.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { commonLogTime, django, gunicorn, messageWithFields, nextjs, pinoHttp, postgres, rails } from './app-logs.js';

export const SECRET = 'hunter2';
export const FIRST_TIME = Date.UTC(2026, 2, 3, 9);
export const STEP_MS = 3;

const CLASSES = ['web.OrderController', 'service.PaymentService', 'repo.StockRepository', 'client.ShippingClient'];
const PHRASES = [
  'completed the checkout with status PAID for the customer in the default region',
  'reserved stock in the central warehouse and queued the shipment request',
  'loaded the basket from the cache after a miss on the primary node, items=4',
  'handled GET /api/v1/orders?page=2&size=20 for a returning visitor',
];
const KOREAN = [
  '결제가 정상적으로 완료되어 배송 준비를 시작합니다',
  '재고가 부족하여 다른 창고에서 상품을 찾고 있습니다',
];
const FRAMES = [
  'com.example.shop.service.PaymentService.charge(PaymentService.java',
  'org.springframework.web.servlet.FrameworkServlet.service(FrameworkServlet.java',
  'org.apache.catalina.core.ApplicationFilterChain.doFilter(ApplicationFilterChain.java',
  'java.base/java.lang.reflect.Method.invoke(Method.java',
];
const SECRETS = [`password=${SECRET}`, `Authorization: Bearer ${SECRET}`, `db=postgres://shop:${SECRET}`];

export function randomSource(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const below = (limit) => Math.floor(next() * limit);
  return { next, below, pick: (list) => list[below(list.length)] };
}

function makeEvent(index, random, { errors = 0.01, korean = 0.02 }) {
  const { next, below, pick } = random;
  const error = next() < errors;
  const secret = next() < 0.01 ? `${pick(SECRETS)}x${below(1e9)}`.replace(/^db=.*/, '$&@db:5432/shop') : '';
  const frames = Array.from({ length: error ? 15 + below(31) : 0 }, () => `\tat ${pick(FRAMES)}:${1 + below(900)})`);
  return {
    index,
    secret,
    token: secret && `${SECRET}x${index}`,
    time: new Date(FIRST_TIME + index * STEP_MS),
    level: error ? 'ERROR' : next() < 0.03 ? 'WARN' : 'INFO',
    logger: `c.e.shop.${pick(CLASSES)}`,
    text: `order ${index} ${pick(next() < korean ? KOREAN : PHRASES)} in ${below(900)} ms ${secret}`.trimEnd(),
    trace: error ? ['java.lang.IllegalStateException: the payment gateway did not answer', ...frames] : [],
  };
}

function spring({ time, level, logger, text, trace }, { below }) {
  const header = `${time.toISOString()} ${level.padStart(5)} 4127 --- [nio-8080-exec-${1 + below(9)}] ${logger.padEnd(40)}`;
  return [`${header} : ${text}`, ...trace].join('\n');
}

function json({ time, level, logger, text, trace }, { below }) {
  const stack = trace.join('\n') || undefined;
  return JSON.stringify({ time, level, logger, thread: `exec-${1 + below(9)}`, message: text, stack });
}

function nginx({ index, time, level, secret }, { below }) {
  const request = `GET /api/v1/orders/${index}?page=${below(50)}${secret && `&token=${SECRET}x${below(1e9)}`} HTTP/1.1`;
  const agent = 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36';
  const reply = `${level === 'ERROR' ? 502 : 200} ${below(20000)}`;
  return `10.2.${below(256)}.${below(256)} - - ${commonLogTime(time)} "${request}" ${reply} "-" "${agent}"`;
}

function docker(event, random) {
  const time = event.time.toISOString().replace('Z', '417263Z');
  const lines = spring(event, random).split('\n');
  return lines.map((line) => JSON.stringify({ log: `${line}\n`, stream: 'stdout', time })).join('\n');
}

const withFields = (render) => (event, random) => render({ ...event, text: messageWithFields(event, random) }, random);

/** `share` scales the number of events, to keep every log near the same size. */
export const WORKLOADS = {
  spring: { format: 'spring', render: spring },
  json: { format: 'json', render: json },
  nginx: { format: 'nginx', render: nginx },
  docker: { format: 'docker', render: docker },
  korean: { format: 'spring', render: spring, korean: 0.5 },
  traces: { format: 'spring', render: spring, errors: 0.3, share: 0.25 },
  files: { format: 'spring', render: spring, files: 1000 },
  'spring-fields': { format: 'spring', render: withFields(spring) },
  'json-fields': { format: 'json', render: withFields(json) },
  rails: { format: 'rails', render: rails, numbered: false, share: 1.5 },
  django: { format: 'django', render: django, numbered: false },
  nextjs: { format: 'nextjs', render: nextjs, numbered: false, share: 3 },
  postgres: { format: 'postgres', render: postgres, numbered: false },
  gunicorn: { format: 'nginx', render: gunicorn, numbered: false },
  'pino-http': { format: 'pino', render: pinoHttp, numbered: false, share: 0.4 },
};

/** Writes `app-N.log` files into `folder` and returns what the sink should count. */
export function generate(workload, folder, { seed, events }) {
  const { render, files = 1, share = 1, numbered = true } = workload;
  const random = randomSource(seed);
  const expected = { events: Math.ceil(events * share), errors: 0, frames: 0, bytes: 0, lines: 0, numbered };
  for (let first = 0, block = 0; first < expected.events; block++) {
    const end = Math.min(first + Math.min(10_000, Math.ceil(expected.events / files)), expected.events);
    let text = '';
    for (; first < end; first++) {
      const event = makeEvent(first, random, workload);
      text += `${render(event, random)}\n`;
      if (event.level === 'ERROR') expected.errors++;
      if (numbered && render !== nginx) expected.frames += Math.max(event.trace.length - 1, 0);
    }
    appendFileSync(join(folder, `app-${block % files}.log`), text);
    expected.lines += text.split('\n').length - 1;
    expected.bytes += Buffer.byteLength(text);
  }
  return expected;
}
