import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toByteText } from '../../../src/log-text/byte-text.js';
import { commonLogStatus, readRequest } from '../../../src/log-text/request.js';
import { fillsRoute, routeOf } from '../../../src/log-text/request-route.js';

const CLF = '10.0.0.1 - - [02/Jan/2027:09:15:00 +0000] "GET /a?b=1 HTTP/1.1" 502 12';
const COMBINED = `${CLF} "http://shop/5s" "Mozilla/5.0 (X11) \\"x\\" 9ms 1.000"`;
const json = JSON.stringify;

// biome-ignore format: a table
const LINES: [string, string, number | undefined][] = [
  ['the combined format', COMBINED, undefined],
  ['nginx with $request_time', `${COMBINED} 0.250`, 250],
  ['nginx with a forwarded address', `${COMBINED} "10.1.2.3" 0.250 0.249`, 250],
  ['nginx with names', `${COMBINED} uct="0.001" rt=0.250 urt="0.249"`, 250],
  ['nginx with request_time=', `${COMBINED} upstream_response_time=0.100 request_time=0.250`, 250],
  ['ingress-nginx', `${COMBINED} 431 0.250 [shop-80] [] 10.0.0.9:80 12 0.249 502 4f2a`, 250],
  ['nginx with the status first', '10.0.0.1 - - [02/Jan/2027:09:15:00 +0000] 502 "GET /a HTTP/1.1" 12 "-" "curl"', undefined],
  ['%D, which is in ms or µs', `${COMBINED} 250000`, undefined],
  ['%D with its unit', `${CLF} 250000us`, 250],
  ['a key with its unit', `${COMBINED} duration_us=250000`, 250],
  ['gunicorn with %(L)s', `${COMBINED} 0.250000`, 250],
  ['Traefik', `${CLF} "-" "-" 7 "shop@docker" "http://10.0.0.9:80" 250ms`, 250],
  ['Envoy', '[2027-01-02T09:15:00.310Z] "GET /a HTTP/2" 502 UF,URX 154 0 250 100 "10.0.0.1" "curl" "id" "shop" "10.0.0.9:80"', 250],
  ['Istio', '[2027-01-02T09:15:00.310Z] "GET /a HTTP/1.1" 502 - via_upstream - "-" 0 135 250 4 "-" "curl" "id"', 250],
  ['HAProxy', 'haproxy[14]: 10.0.0.1:333 [02/Jan/2027:09:15:00.655] in shop/s1 10/0/30/-1/250 502 2750 - - ---- 1/1/1/1/0 0/0 {x} "GET /a HTTP/1.1"', 250],
  ['a line that starts as Rails ends', '[api] Completed 502 GET /a in 250ms', 250],
  ['uvicorn', 'INFO:     127.0.0.1:5000 - "GET /a HTTP/1.1" 502 Bad Gateway', undefined],
  ['PHP-FPM', '127.0.0.1 -  02/Jan/2027:09:15:00 +0000 "GET /a" 502', undefined],
  ['PHP', '[Sat Jan  2 09:15:00 2027] 127.0.0.1:5000 [502]: GET /a - Uncaught Error', undefined],
  ['morgan dev', 'GET /a 502 250.000 ms - 12', 250],
  ['morgan short', '::1 - GET /a HTTP/1.1 502 12 - 250.000 ms', 250],
  ['Gin', '[GIN] 2027/01/02 - 09:15:00 | 502 |     250.5µs |  10.0.0.1 | GET      "/a?b=1"', 0.2505],
  ['Gin past a minute', '[GIN] 2027/01/02 - 09:15:00 | 502 |   1m2s |  10.0.0.1 | GET      "/a"', 62_000],
  ['Fiber', '09:15:00 | 502 |  250ms | 127.0.0.1 | GET | /a | -', 250],
  ['chi', '2027/01/02 09:15:00 [h/x-01] "GET http://shop:3333/a HTTP/1.1" from 10.0.0.1:5 - 502 5B in 1.25s', 1250],
  ['uWSGI', '[pid: 7|app: 0|req: 1/1] 10.0.0.1 () {34 vars in 400 bytes} [Sat Jan  2 09:15:00 2027] GET /a => generated 12 bytes in 250 msecs (HTTP/1.1 502) 2 headers', 250],
  ['IIS', '2027-01-02 09:15:00 10.0.0.9 GET /a b=1 443 - 10.0.0.1 Mozilla/5.0+(X11) - 502 3 64 250', 250],
  ['ASP.NET 8', '      Request finished HTTP/1.1 GET http://shop/a?b=1 - 502 - text/plain 250.0000ms', 250],
  ['ASP.NET 6', '      Request finished HTTP/1.1 GET http://shop/a application/json 200 - 502 0 - 250.0000ms', 250],
  ['Serilog', '[09:15:00 ERR] HTTP GET /a responded 502 in 250.0000 ms', 250],
  ['Tornado', '[E 270102 09:15:00 web:2271] 502 GET /a (10.0.0.1) 250.00ms', 250],
  ['an app', '2027-01-02 09:15:00.123 INFO [exec-1] c.s.Log : GET /a -> 502 in 1,250 ms', 1250],
  ['an app with an arrow', 'GET /a → 502 (0.25s)', 250],
  ['an app with pairs', 'INFO GET /a status=502 duration_ms=250', 250],
  ['an app with no unit', 'GET /a 502 0.250', undefined],
  ['Caddy', json({ request: { method: 'GET', uri: '/a?b', headers: {} }, duration: 0.25, status: 502, resp_headers: {} }), 250],
  ['Caddy on a console', `2027/01/02 09:15:00.000\tERROR\thttp.log.access\thandled request\t{"request": {"method": "GET", "uri": "/a"}, "duration": 0.25, "status": 502, "resp_headers": {}}`, 250],
  ['Traefik JSON', json({ DownstreamStatus: 502, Duration: 25e7, OriginDuration: 1, OriginStatus: 0, RequestMethod: 'GET', RequestPath: '/a' }), 250],
  ['Envoy JSON', json({ method: 'GET', path: '/a', response_code: 502, response_flags: '-', duration: 250 }), 250],
  ['pino-http', json({ time: 1798881300000, req: { method: 'GET', url: '/a', query: { status: 200 } }, res: { statusCode: 502 }, responseTime: 250 }), 250],
  ['nginx JSON', json({ request: 'GET /a HTTP/1.1', status: '502', request_time: '0.250' }), 250],
  ['ECS', json({ http: { request: { method: 'GET' }, response: { status_code: 502 } }, url: { path: '/a' }, event: { duration: 25e7 }, ecs: {} }), 250],
  ['Google Cloud', json({ httpRequest: { requestMethod: 'GET', requestUrl: 'https://shop/a', status: 502, latency: '0.25s' } }), 250],
  ['Echo', json({ method: 'GET', uri: '/a', status: 502, latency: 25e7, latency_human: '250ms' }), 250],
  ['Serilog JSON', json({ RequestMethod: 'GET', RequestPath: '/a', StatusCode: 502, Elapsed: 250 }), 250],
  ['JSON with no unit', json({ method: 'GET', path: '/a', status: 502, duration: 250 }), undefined],
  ['JSON with a unit in the key', json({ method: 'GET', path: '/a', status: 502, dbTimeMs: 3, latencySeconds: 0.25 }), 250],
  ['a line in JSON', json({ level: 'info', message: 'GET /a 502 250ms' }), 250],
  ['Lograge', 'method=GET path=/a format=html controller=A action=show status=502 duration=250.00 view=4.1', 250],
  ['Heroku', '2027-01-02T09:15:00+00:00 heroku[router]: at=info method=GET path="/a" connect=1ms service=250ms status=502', 250],
  ['LTSV', 'time:[02/Jan/2027:09:15:00 +0000]\treq:GET /a HTTP/1.1\tstatus:502\treqtime:0.250', 250],
];

test.each(LINES)('reads %s', (_, line, durationMs) => {
  const request = readRequest(line);
  expect(request).toMatchObject({ method: 'GET', status: 502 });
  expect(routeOf(request?.path ?? '')).toBe('/a');
  expect(request?.durationMs).toEqual(durationMs && expect.closeTo(durationMs, 6));
  expect(readRequest(toByteText(line))?.status).toBe(502);
});

test.each([
  [
    '[4f2a4f2a-4f2a-4f2a] Started GET "/a?b" for 10.0.0.1 at 2027',
    '[4f2a4f2a-4f2a-4f2a] Completed 502 Bad Gateway in 250ms (Views: 1ms)',
  ],
  ['09:15:00.000 request_id=F4x [info] GET /a', '09:15:00.250 request_id=F4x [info] Sent 502 in 250ms'],
  [
    json({ reqId: 'req-1', req: { method: 'GET', url: '/a' } }),
    json({ reqId: 'req-1', res: { statusCode: 502 }, responseTime: 250 }),
  ],
])('reads the halves of %s', (first, second) => {
  const start = readRequest(first);
  expect(start).toMatchObject({ method: 'GET', path: '/a', status: 0, id: expect.stringMatching(/./) });
  expect(readRequest(second)).toMatchObject({ path: '', status: 502, durationMs: 250, id: start?.id });
});

test.each([
  '2027/01/02 09:15:00 [error] 7#7: *1 connect() failed, request: "GET /a HTTP/1.1", upstream: "http://10.0.0.9/a"',
  'DEBUG:urllib3.connectionpool:https://bank:443 "GET /a HTTP/1.1" 500 12',
  'INFO calling GET /rates -> 500',
  'INFO GET https://bank/rates -> 500',
  'INFO GET /a 500 ms',
  'INFO Completed 500 jobs',
  json({ msg: 'failed', err: { method: 'GET', url: '/rates', status: 500 } }),
])('finds no request in %s', (line) => {
  expect(readRequest(line)).toBeUndefined();
});

test('what was no valid request still has its status', () => {
  const line = '10.0.0.1 - - [02/Jan/2027:09:15:00 +0000] "\\x16\\x03" 400 157 "-" "-"';
  expect(readRequest(line)).toMatchObject({ method: '', path: '', status: 400 });
  expect(commonLogStatus(line, line.indexOf(']'))).toBe(400);
  expect(commonLogStatus(line, 3)).toBe(0);
});

test.each([
  ['/v1/orders/17/items/?page=2', '/v1/orders/:id/items'],
  ['https://shop/u/9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d', '/u/:id'],
  ['/posts/hello-world', '/posts/:id'],
  ['/users/sign-in', '/users/sign-in'],
  ['/auth/2fa/ann@example.com', '/auth/2fa/:id'],
  ['/cart;jsessionid=x', '/cart'],
])('%s is the route %s', (path, route) => {
  expect(routeOf(path)).toBe(route);
});

test('a path that fills a route has that route', () => {
  const segment = fc.constantFrom('', 'users', 'me', 'v1', 'v', '7', '2024', '7s', 'a.b', ':id', ':idle', ':', '2fa');
  const path = fc.array(segment, { maxLength: 6 }).map((segments) => `/${segments.join('/')}`);
  fc.assert(
    fc.property(path, segment, (first, id) => {
      const route = routeOf(first);
      expect(fillsRoute(route.replace(/:id\b/g, '17'), route)).toBe(true);
      for (const other of [first, route.replace(':id', id), route + id]) {
        if (fillsRoute(other, route)) expect(routeOf(other)).toBe(route);
      }
    }),
    { seed: 16, numRuns: 2000 },
  );
});
