// Three servers on one machine, each with its own forwarder: `edge` (nginx), `app` (three services) and `db`.
// It runs in namespaces of its own, so its ports are fixed, and its mounts and processes end with it.

import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { EXECUTABLE } from '../support/our-forwarder.js';

export const SERVERS = ['edge', 'app', 'db'];

const JARS = ['HikariCP', 'logback-classic', 'logback-core', 'slf4j-api', 'postgresql'];
const CLASS_PATH = ['.', ...JARS.map((name) => `/usr/share/java/${name}.jar`)].join(':');
const AS_POSTGRES = ['setpriv', '--reuid=postgres', '--regid=postgres', '--init-groups'];
const PSQL = ['psql', '-qX', '-h', '127.0.0.1', '-v', 'ON_ERROR_STOP=1'];

const probe = (name, port) => ({ name, url: `http://127.0.0.1:${port}/health` });
const FORWARDERS = {
  edge: { logs: [{ path: 'logs/*.log' }], health: [probe('nginx', 8080)], metrics: { enabled: false } },
  // The only one with metrics, since all three would report the same machine.
  app: {
    logs: [{ path: 'orders.log' }, { path: 'volume/catalog.log' }, { path: 'cart.log' }],
    health: [probe('orders', 8081), probe('catalog', 8082), probe('cart', 8083)],
  },
  db: {
    logs: [{ path: 'postgresql.log' }],
    health: [{ name: 'postgres', url: 'tcp://127.0.0.1:5432' }],
    metrics: { enabled: false },
  },
};

/** A process group whose output goes to a file. */
export function program(command, log, port) {
  let child;
  let exited;
  return {
    signal: (name) => process.kill(child.pid, name),
    async start(...more) {
      const output = log ? openSync(log, 'a') : 'ignore';
      child = spawn(command[0], [...command.slice(1), ...more], { detached: true, stdio: ['ignore', output, output] });
      exited = once(child, 'exit');
      while (port && child.exitCode === null && !(await accepts(port))) await sleep(200);
    },
    /** SIGKILL goes to its workers too. */
    async stop(signal = 'SIGTERM') {
      if (child.exitCode === null && child.signalCode === null)
        process.kill(signal === 'SIGKILL' ? -child.pid : child.pid, signal);
      await exited;
    },
  };
}

function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

export const psql = (...args) => [...PSQL, '-U', 'shop', ...args];
export const sql = (statement) => promisify(execFile)(PSQL[0], psql('-c', statement).slice(1));

const run = ([file, ...args]) => execFileSync(file, args, { stdio: ['ignore', 'ignore', 'inherit'] });

function postgres() {
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  run(['install', '-d', '-o', 'postgres', 'pgdata']);
  run([...AS_POSTGRES, join(bin, 'initdb'), '--no-sync', '-A', 'trust', 'pgdata']);
  const settings = [
    'unix_socket_directories=',
    'fsync=off',
    'max_connections=40',
    'log_min_duration_statement=250ms',
    'log_lock_waits=on',
  ];
  const command = [
    ...AS_POSTGRES,
    join(bin, 'postgres'),
    '-D',
    'pgdata',
    ...settings.flatMap((setting) => ['-c', setting]),
  ];
  return program(command, 'postgresql.log', 5432);
}

function forwarder(name, backendUrl) {
  const config = { server: name, backend: { url: backendUrl, token: `${name}-token` }, stateDir: `state-${name}` };
  writeFileSync(`${name}.yml`, JSON.stringify({ ...config, ...FORWARDERS[name] }));
  return program([process.execPath, EXECUTABLE, '--config', `${name}.yml`], `forwarder-${name}.log`);
}

/** In the current folder, which holds a copy of `apps/`. */
export async function startStack(backendUrl) {
  for (const folder of ['logs', 'volume', 'faults', 'html']) mkdirSync(folder);
  run(['mount', '-t', 'tmpfs', '-o', 'size=400m', 'tmpfs', 'volume']);
  run(['javac', '-cp', CLASS_PATH, 'Orders.java']);
  writeFileSync('catalog-version', '2.0.0');
  writeFileSync('cart.json', '{"carrierUrl": "http://127.0.0.1:8090/"}');

  const carrier = { delayMs: 0 };
  createServer((_, reply) => setTimeout(() => reply.end(), carrier.delayMs)).listen(8090, '127.0.0.1');
  const jvm = ['-Xmx64m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:+ExitOnOutOfMemoryError'];
  const accessFormat = '%(h)s %(l)s %(u)s %(t)s "%(r)s" %(s)s %(b)s "%(f)s" "%(a)s" %(M)sms';
  const gunicorn = [
    '-b',
    '127.0.0.1:8082',
    '--threads',
    '8',
    '--access-logfile',
    '-',
    '--access-logformat',
    accessFormat,
  ];
  const stack = {
    carrier,
    postgres: postgres(),
    orders: program(['java', ...jvm, '-cp', CLASS_PATH, 'Orders'], 'orders.log', 8081),
    catalog: program(['gunicorn', ...gunicorn, 'catalog:app'], 'volume/catalog.log', 8082),
    cart: program([process.execPath, 'cart.js'], 'cart.log', 8083),
    nginx: program(['nginx', '-p', process.cwd(), '-e', 'logs/error.log', '-c', 'nginx.conf'], undefined, 8080),
    forwarders: Object.fromEntries(SERVERS.map((name) => [name, forwarder(name, backendUrl)])),
  };
  await stack.postgres.start();
  await sleep(1000);
  run([...PSQL, '-U', 'postgres', '-f', 'schema.sql']);
  await Promise.all([stack.orders.start('1.4.0'), stack.catalog.start(), stack.cart.start(), stack.nginx.start()]);
  for (const each of Object.values(stack.forwarders)) await each.start();
  return stack;
}
