import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './scratch.js';

const NEVER = '0001-01-01T00:00:00Z';

interface Options {
  service?: string;
  tty?: boolean;
  image?: string;
  hostConfig?: object;
}

/** The routes of the Engine API that the forwarder uses, on a socket of the test's own. */
export async function startDockerStandIn() {
  const socket = join(scratchFolder(), 'docker.sock');
  const containers = new Map<string, ReturnType<typeof create>>();
  const listeners = new Set<ServerResponse>();
  const engine = {
    requests: [] as string[],
    events: [] as { timeNano: number }[],
    refuses: /^$/,
    answering: Promise.resolve(),
  };
  let lastTime = 0;
  /** Never the same millisecond twice. */
  const now = () => (lastTime = Math.max(lastTime + 1, Date.now()));

  function create(name: string, { service, tty = false, image = 'shop:1.4', hostConfig = {} }: Options = {}) {
    const id = Buffer.from(name).toString('hex').padEnd(64, 'f');
    const labels = service ? { 'com.docker.compose.service': service } : {};
    const state: Record<string, unknown> = { Status: 'created', ExitCode: 0, StartedAt: NEVER, FinishedAt: NEVER };
    const followers = new Set<ServerResponse>();
    const container = {
      id,
      state,
      followers,
      log: [] as Buffer[],
      stats: {} as object,
      inspection: {
        Name: `/${name}`,
        Created: new Date(now()).toISOString(),
        Image: `sha256:${'ab'.repeat(32)}`,
        RestartCount: 0,
        Config: { Image: image, Labels: labels, Tty: tty, Env: ['DB_PASSWORD=hunter2x'] },
        HostConfig: hostConfig,
        State: state,
      },
      emit(Action: string, attributes: object = {}) {
        const event = {
          Action,
          Actor: { ID: id, Attributes: { name, ...labels, ...attributes } },
          timeNano: now() * 1e6,
        };
        engine.events.push(event);
        for (const listener of listeners) listener.write(`${JSON.stringify(event)}\n`);
        return container;
      },
      start() {
        Object.assign(state, {
          Status: 'running',
          ExitCode: 0,
          OOMKilled: false,
          StartedAt: new Date(now()).toISOString(),
        });
        return container.emit('start');
      },
      exit(code: number) {
        Object.assign(state, { Status: 'exited', ExitCode: code, FinishedAt: new Date(now()).toISOString() });
        for (const follower of followers) follower.end();
        followers.clear();
        return container.emit('die', { exitCode: String(code) });
      },
      remove() {
        containers.delete(id);
        container.emit('destroy');
      },
      /** One message of the log: a whole line with its newline, or a piece. */
      write(text: string, { stream = 1, time = Date.now() } = {}) {
        const payload = Buffer.from(`${new Date(time).toISOString().replace('Z', '000000Z')} ${text}`);
        const header = Buffer.from([stream, 0, 0, 0, 0, 0, 0, 0]);
        header.writeUInt32BE(payload.length, 4);
        const message = tty ? payload : Buffer.concat([header, payload]);
        container.log.push(message);
        for (const follower of followers) follower.write(message);
        return container;
      },
    };
    containers.set(id, container);
    return container;
  }

  const server = createServer(({ method, url = '' }, response) => {
    const { pathname, searchParams: query } = new URL(url, 'http://docker');
    const [, id = '', route] = /^\/containers\/(\w{64})\/(\w+)$/.exec(pathname) ?? [];
    const container = containers.get(id);
    const send = (body: unknown, status = 200) => void response.writeHead(status).end(JSON.stringify(body));
    const hold = (streams: Set<ServerResponse>) => {
      streams.add(response.on('close', () => streams.delete(response)));
      response.flushHeaders();
    };
    engine.requests.push(`${method} ${url}`);
    if (engine.refuses.test(pathname)) return void response.writeHead(403).end();
    if (pathname === '/containers/json') return send([...containers.keys()].reverse().map((Id) => ({ Id })));
    if (pathname === '/events') {
      const replayed = engine.events.filter(({ timeNano }) => timeNano >= Number(query.get('since')) * 1e9);
      response.write(replayed.map((event) => `${JSON.stringify(event)}\n`).join(''));
      return hold(listeners);
    }
    if (!container) return send({ message: 'No such container' }, 404);
    if (method === 'POST') {
      const isRunning = container.state.Status === 'running';
      if (route === (isRunning ? 'start' : 'stop')) return void response.writeHead(304).end();
      if (isRunning) container.emit('kill', { signal: '15' }).exit(143);
      if (route !== 'stop') container.start();
      return void engine.answering.then(() => response.writeHead(204).end());
    }
    if (route !== 'logs') return send(route === 'stats' ? container.stats : container.inspection);
    const tail = Number(query.get('tail'));
    response.write(
      Buffer.concat(container.log.slice(Number.isNaN(tail) ? 0 : Math.max(container.log.length - tail, 0))),
    );
    if (query.has('follow') && container.state.Status === 'running') hold(container.followers);
    else response.end();
  });
  const listen = () => once(server.listen(socket), 'listening');
  /** Like a real engine, it forgets its events. */
  const close = () => {
    engine.events = [];
    server.close();
    server.closeAllConnections();
  };
  await listen();
  onTestFinished(close);
  return Object.assign(engine, { socket, create, listen, close });
}
