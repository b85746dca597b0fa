import dns from 'node:dns';
import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { ProbeConfig } from '../../../src/forwarder/config/config.js';
import { startProbes } from '../../../src/forwarder/health/probes.js';
import { runProbe } from '../../../src/forwarder/health/run-probe.js';
import { createMasker } from '../../../src/log-text/masking/masker.js';
import type { HealthCheck } from '../../../src/protocol/wire.js';
import { freePort, serve } from '../../support/http.js';

const probeOf = (url: string, settings: Partial<ProbeConfig> = {}): ProbeConfig => ({
  name: 'app',
  url,
  intervalMs: 20,
  timeoutMs: 30_000,
  startPeriodMs: 0,
  headers: {},
  ...settings,
});
const probe = (url: string, settings?: Partial<ProbeConfig>) => runProbe(probeOf(url, settings), createMasker().mask);
const answering = (status: number, body: unknown) =>
  serve((_, response) => response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body)));

function start(...health: ProbeConfig[]) {
  const checks: HealthCheck[] = [];
  const logged: string[] = [];
  const record = (line: string) => void logged.push(line);
  const log = { info: record, warn: record, error: record };
  const probes = startProbes({ health, masking: { emails: false, patterns: [] } }, log, (check) => checks.push(check));
  onTestFinished(probes.stop);
  return { checks, logged, stop: probes.stop };
}

/** Answers with each status in turn, and then with the last for ever. */
function inTurn(...statuses: (number | 'reset')[]): RequestListener {
  return (request, response) => {
    const status = statuses.length > 1 ? statuses.shift() : statuses[0];
    if (status === 'reset') request.socket.resetAndDestroy();
    else response.writeHead(Number(status)).end();
  };
}

describe('a reply', () => {
  test.each([
    [200, { status: 'UP' }, 'UP'],
    [200, { status: 'ok' }, 'UP'],
    [200, '<html>shop</html>', 'UP'],
    [200, 'null', 'UP'],
    [204, '', 'UP'],
    [200, { status: 'DOWN' }, 'DOWN'],
    [200, { status: 'Unhealthy' }, 'DOWN'],
    [200, { status: false }, 'DOWN'],
    [200, { status: 'UNKNOWN' }, 'UNKNOWN'],
    [503, { status: 'OUT_OF_SERVICE' }, 'OUT_OF_SERVICE'],
    [500, { status: 'UP' }, 'DOWN'],
    [503, { status: 'DOWN', components: { db: null, cache: 7 } }, 'DOWN'],
    [404, '', 'DOWN'],
    [200, 'Unhealthy', 'DOWN'],
    [200, '\ufeffDOWN\r\n', 'DOWN'],
    [200, '"unhealthy"', 'DOWN'],
    [200, { Status: 'Unhealthy' }, 'DOWN'],
    [200, { ok: false }, 'DOWN'],
    [200, { healthy: false }, 'DOWN'],
    [200, { is_healthy: false, status: 'ok' }, 'DOWN'],
    [200, { health: 'false', reason: 'RAFT NO LEADER' }, 'DOWN'],
    [200, { cluster_name: 'shop', status: 'red' }, 'DOWN'],
    [200, { status: 'NOT_SERVING' }, 'DOWN'],
    [200, { code: 0, data: { status: 'down' } }, 'DOWN'],
    [200, { status: 'green', timed_out: false }, 'UP'],
    [200, { ok: true, state: 'failed', error: false }, 'UP'],
    [200, { jobs: [{ status: 'failed' }], data: [{ ok: false }] }, 'UP'],
    [200, '<p>Unhealthy snacks are down 10%</p>', 'UP'],
    [200, 'no error', 'UP'],
    [503, 'Degraded', 'DOWN'],
  ])('%i %j is %s', async (httpStatus, body, status) => {
    expect(await probe(await answering(httpStatus, body))).toMatchObject({ status, httpStatus });
  });

  test("keeps the names of Actuator's failed components, with their reasons masked", async () => {
    const url = await answering(503, {
      status: 'DOWN',
      components: {
        db: {
          status: 'DOWN',
          components: {
            orders: { status: 'DOWN', details: { error: 'no connection for password=hunter2x' } },
            reports: { status: 'UP' },
          },
        },
        diskSpace: { status: 'UP', details: { free: 1 } },
        redis: { status: 'DOWN' },
      },
    });
    const { message } = await probe(url);
    expect(message).toMatch(/^HTTP 503: db\/orders is DOWN \(no connection for password=.* \| redis is DOWN$/);
    expect(message).not.toContain('hunter2x');
  });

  test.each([
    ['Degraded', 'HTTP 200: Degraded'],
    [{ status: 'yellow' }, 'HTTP 200: {"status":"yellow"}'],
    [
      { Status: 'Degraded', Entries: { cache: { Status: 'Degraded', Description: 'slow' } } },
      'HTTP 200: cache is DEGRADED (slow)',
    ],
    [{ status: 'warn', checks: [{ name: 'mail', status: 'fail' }] }, 'HTTP 200: mail is DOWN'],
  ])('%j is UP, and says what is degraded', async (body, message) => {
    expect(await probe(await answering(200, body))).toMatchObject({ status: 'UP', message });
  });

  test('too long to read whole is judged by its first field', async () => {
    expect((await probe(await answering(200, { status: 'DOWN', log: 'x'.repeat(100_000) }))).status).toBe('DOWN');
  });

  test('keeps a short plain cause, and leaves out an error page', async () => {
    expect((await probe(await answering(503, 'queue\nfull'))).message).toBe('HTTP 503: queue full');
    expect((await probe(await answering(502, '<html>Bad Gateway</html>'))).message).toBe('HTTP 502');
    expect((await probe(await answering(500, 'word '.repeat(5000)))).message).toHaveLength(500);
  });

  test('with an endless body is read only so far', async () => {
    let closed = false;
    const url = await serve((_, response) => {
      const write = () => response.write(Buffer.alloc(100_000, 'x'));
      response.on('drain', write).on('close', () => {
        closed = true;
      });
      write();
    });
    expect(await probe(url)).toMatchObject({ status: 'UP', httpStatus: 200 });
    await expect.poll(() => closed).toBe(true);
  });
});

describe('no reply', () => {
  const failure = (message: RegExp) => ({ status: 'DOWN', httpStatus: 0, message: expect.stringMatching(message) });

  test('is told apart: refused, TLS, timeout, reset and not HTTP', async () => {
    const plain = await answering(200, '');
    expect(await probe(`http://127.0.0.1:${await freePort()}`)).toMatchObject(failure(/^connection refused/));
    expect(await probe(plain.replace('http', 'https'))).toMatchObject(failure(/^TLS failed: .* not speak HTTPS/));
    expect(await probe(await serve(() => {}), { timeoutMs: 50 })).toMatchObject(failure(/^timeout: .* 0.05 s/));
    expect(await probe(await serve(inTurn('reset')))).toMatchObject(failure(/^connection reset/));
    expect(await probe(await serve(({ socket }) => socket.end('-ERR\r\n')))).toMatchObject(failure(/not HTTP/));
  });

  test('is told apart: a name that does not resolve, and a resolver that hangs', async () => {
    const lookup = vi.spyOn(dns, 'lookup');
    onTestFinished(() => lookup.mockRestore());
    const notFound = Object.assign(new Error('getaddrinfo'), { code: 'ENOTFOUND' });
    lookup.mockImplementation((_name, _options, done) => done(notFound));
    expect(await probe('http://app.invalid/')).toMatchObject(failure(/^DNS lookup failed/));
    lookup.mockImplementation(() => {});
    expect(await probe('http://app.invalid/', { timeoutMs: 50 })).toMatchObject(failure(/^timeout/));
  });
});

describe('a request', () => {
  test("carries the probe's headers and the URL's credentials", async () => {
    const url = await serve(({ headers }, response) => {
      const admitted = headers.authorization === `Basic ${btoa('ops:p@ss')}` && headers['x-probe'] === 'yes';
      response.writeHead(admitted ? 200 : 401).end();
    });
    const result = await probe(url.replace('//', '//ops:p%40ss@'), { headers: { 'X-Probe': 'yes' } });
    expect(result.status).toBe('UP');
  });

  test('follows a redirect within its origin, and no other', async () => {
    let visitsElsewhere = 0;
    const elsewhere = await serve((_, response) => response.end(String(++visitsElsewhere)));
    const targets: Record<string, string> = { '/health': '/health/', '/away': elsewhere, '/loop': '/loop' };
    const url = await serve((request, response) => {
      const location = targets[request.url ?? ''];
      response.writeHead(location ? 301 : 200, location ? { location } : {}).end();
    });
    expect(await probe(`${url}/health`)).toMatchObject({ status: 'UP', httpStatus: 200 });
    expect(await probe(`${url}/loop`)).toMatchObject({ status: 'DOWN', httpStatus: 301 });
    expect((await probe(`${url}/away`)).message).toContain(`redirects to ${elsewhere}`);
    expect(visitsElsewhere).toBe(0);
  });
});

describe('a redirect', () => {
  test.each([
    ['/health', '/login', '', 'DOWN'],
    ['/health', '/users/sign_in', '', 'DOWN'],
    ['/', '/Account/Login.aspx', '', 'DOWN'],
    ['/health', '/entrar?next=%2Fhealth', '', 'DOWN'],
    ['/health', '/anmelden', '<form><input name="kennwort" type="password"></form>', 'DOWN'],
    ['/', '/en/blogindex', '<a href="/login">Sign in</a>', 'UP'],
    ['/health', '/sso/health', '', 'UP'],
    ['/login', '/login/', '<input type=password>', 'UP'],
  ])('from %s to %s %s is %s', async (from, to, page, status) => {
    const url = await serve((request, response) =>
      request.url === from ? response.writeHead(302, { location: to }).end() : response.end(page),
    );
    const message = status === 'UP' ? '' : expect.stringMatching(/^HTTP 302: redirects to .* is a sign-in page$/);
    expect(await probe(url + from)).toMatchObject({ status, message });
  });
});

describe('a tcp:// probe', () => {
  test('is UP while the port accepts connections, and closes its own', async () => {
    let closed = 0;
    const server = createServer((socket) => socket.resume().on('close', () => closed++)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `tcp://127.0.0.1:${server.address().port}`;
    expect(await probe(url)).toMatchObject({ status: 'UP', httpStatus: 0, message: '' });
    await expect.poll(() => closed).toBe(1);
    await once(server.close(), 'close');
    expect(await probe(url)).toMatchObject({ status: 'DOWN', message: expect.stringMatching(/^connection refused/) });
  });

  test("answers MySQL's greeting with a login, so that its host is not blocked", async () => {
    let login = Buffer.alloc(0);
    const server = createServer((socket) => {
      socket.write(Buffer.from('\x07\0\0\0\x0a8.4.0\0'));
      socket.on('data', (data) => {
        login = data;
        socket.end();
      });
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    expect((await probe(`tcp://127.0.0.1:${server.address().port}`)).status).toBe('UP');
    await expect.poll(() => login.toString('latin1', 36)).toBe('server-doctor-probe\0\0caching_sha2_password\0');
    expect([login.readUIntLE(0, 3), login[3]]).toEqual([login.length - 4, 1]);
  });

  test('keeps to its deadline', async () => {
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation(() => {});
    onTestFinished(() => lookup.mockRestore());
    expect((await probe('tcp://db.invalid:5432', { timeoutMs: 50 })).message).toMatch(/^timeout/);
  });
});

describe('over time', () => {
  test('one reset between 200s is no failure', async () => {
    const { checks } = start(probeOf(await serve(inTurn(200, 'reset', 200))));
    await expect.poll(() => checks.length).toBeGreaterThan(3);
    expect(new Set(checks.map(({ status }) => status))).toEqual(new Set(['UP']));
    expect(new Set(checks.map(({ eventId }) => eventId)).size).toBe(checks.length);
  });

  test('every result is sent, and the log says down only after three failures running', async () => {
    const statuses = [503, 503, 200, 500, 500, 500, 500, 200];
    const { checks, logged } = start(probeOf(await serve(inTurn(...statuses))));
    await expect.poll(() => checks.length).toBeGreaterThan(statuses.length);
    expect(checks.slice(0, statuses.length).map(({ httpStatus }) => httpStatus)).toEqual(statuses);
    expect(logged).toEqual(['probe app is DOWN: HTTP 500', 'probe app is UP again']);
  });

  test('the start period ends at the first success', async () => {
    const { checks } = start(probeOf(await serve(inTurn(503, 200, 503)), { startPeriodMs: 3_600_000 }));
    await expect.poll(() => checks.length).toBeGreaterThan(2);
    expect(checks.slice(0, 3).map(({ starting }) => starting)).toEqual([true, undefined, undefined]);
  });

  test('a hanging probe delays no other, and stop ends it without a result', async () => {
    let open = 0;
    const hanging = await serve((_, response) => {
      open += 1;
      response.on('close', () => open--);
    });
    const { checks, stop } = start(probeOf(hanging, { name: 'hanging' }), probeOf(await answering(200, '')));
    await expect.poll(() => checks.length).toBeGreaterThan(5);
    expect(open).toBe(1);
    stop();
    await expect.poll(() => open).toBe(0);
    expect(checks.filter(({ name }) => name === 'hanging')).toEqual([]);
  });
});
