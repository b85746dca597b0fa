// What the drill does. `start` returns the fix. The diagnosis of one of `servers` must lead with `cause`.
// `harms` names the services that an event breaks, where that is not all of them.

import { copyFileSync, readFileSync, renameSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { program, psql, sql } from './stack.js';
import { visit } from './traffic.js';

function fault(name) {
  writeFileSync(`faults/${name}`, '');
  return () => rmSync(`faults/${name}`);
}

function edit(file, from, to) {
  const original = readFileSync(file, 'utf8');
  writeFileSync(file, original.replace(from, to));
  return () => writeFileSync(file, original);
}

async function deploy(orders, version) {
  await orders.stop();
  await orders.start(version);
}

const untilRestart =
  (name) =>
  async ({ orders }) => {
    const remove = fault(name);
    return () => {
      remove();
      return deploy(orders, '1.4.0');
    };
  };

const proxySetting =
  (from, to) =>
  ({ nginx }) => {
    const restore = edit('nginx.conf', from, to);
    nginx.signal('SIGHUP');
    return () => {
      restore();
      nginx.signal('SIGHUP');
    };
  };

const stopping = (choose, signal) => async (stack) => {
  await choose(stack).stop(signal);
  return () => choose(stack).start();
};

async function inBackground(commands) {
  const started = commands.map((command) => program(command));
  for (const each of started) await each.start();
  // psql cancels its statement on SIGINT, where a mere disconnect would leave it running.
  return () => Promise.all(started.map((each) => each.stop('SIGINT')));
}

async function change(statement, undo) {
  await sql(statement);
  return () => sql(undo);
}

export const TROUBLES = [
  {
    name: 'database stopped',
    servers: ['db'],
    cause: /postgres.*(down|refused|stopped)|(down|stopped).*postgres|shut ?down/is,
    start: stopping(({ postgres }) => postgres, 'SIGINT'),
  },
  {
    name: 'row lock',
    servers: ['db'],
    harms: ['orders'],
    cause: /lock.*update stock/is,
    start: () => inBackground([psql('-c', 'update stock set quantity = 0; select pg_sleep(600)')]),
  },
  {
    name: 'slow query',
    servers: ['db'],
    harms: ['catalog'],
    cause: /search_products/,
    start: () => change('update search_cost set seconds = 2', 'update search_cost set seconds = 0'),
  },
  {
    name: 'connection hog',
    servers: ['db'],
    cause: /too many clients|connection slots/,
    start: () => inBackground(Array.from({ length: 40 }, () => psql('-c', 'select pg_sleep(600)'))),
  },
  {
    name: 'bad migration',
    servers: ['db', 'app'],
    harms: ['catalog'],
    cause: /column "price" does not exist/,
    start: () => change('alter table products rename price to cents', 'alter table products rename cents to price'),
  },
  {
    name: 'bad deploy',
    servers: ['app'],
    harms: ['orders'],
    cause: /NullPointerException|1\.5\.0/,
    async start({ orders }) {
      await deploy(orders, '1.5.0');
      return () => deploy(orders, '1.4.0');
    },
  },
  {
    name: 'crash loop',
    servers: ['app'],
    harms: ['cart'],
    cause: /cart.*(SyntaxError|JSON|crash|restart)|(SyntaxError|crash|restart).*cart|cart.*down|down.*cart/is,
    async start({ cart }) {
      const restore = edit('cart.json', '}', ',}');
      await cart.stop();
      let broken = true;
      const supervising = (async () => {
        while (broken) await cart.start().then(() => sleep(4000));
      })();
      return async () => {
        broken = false;
        await supervising;
        restore();
        await cart.start();
      };
    },
  },
  {
    name: 'out of memory',
    servers: ['app'],
    harms: ['orders'],
    cause: /OutOfMemoryError/,
    start: untilRestart('memory-leak'),
  },
  {
    name: 'connection leak',
    servers: ['app'],
    harms: ['orders'],
    cause: /Connection is not available/,
    start: untilRestart('connection-leak'),
  },
  {
    name: 'kill -9',
    servers: ['app'],
    harms: ['catalog'],
    cause: /catalog.*(down|refused)|(down|refused).*catalog/is,
    start: stopping(({ catalog }) => catalog, 'SIGKILL'),
  },
  {
    name: 'frozen process',
    servers: ['app'],
    harms: ['cart'],
    cause: /cart.*(down|no reply|timed out)|down.*cart/is,
    start({ cart }) {
      cart.signal('SIGSTOP');
      return () => cart.signal('SIGCONT');
    },
  },
  {
    name: 'slow dependency',
    servers: ['app'],
    harms: ['cart'],
    cause: /slow.*\/shipping\/quote/is,
    start({ carrier }) {
      carrier.delayMs = 3500;
      return () => Object.assign(carrier, { delayMs: 0 });
    },
  },
  { name: 'wrong signing key', servers: ['app'], harms: ['cart'], cause: /401/, start: () => fault('signing-key') },
  {
    name: 'full disk',
    servers: ['app'],
    harms: ['catalog'],
    cause: /disk|No space left/i,
    start() {
      const { bavail, bsize } = statfsSync('volume');
      writeFileSync('volume/backup.tar', Buffer.alloc((bavail - 1) * bsize));
      return () => rmSync('volume/backup.tar');
    },
  },
  {
    name: 'CPU hog',
    servers: ['app'],
    needsIdleMachine: true,
    cause: /CPU.*reindex/s,
    start() {
      copyFileSync('/usr/bin/yes', 'reindex');
      return inBackground(Array.from({ length: availableParallelism() }, () => ['./reindex']));
    },
  },
  {
    name: 'wrong upstream port',
    servers: ['edge'],
    harms: ['catalog'],
    cause: /8089/,
    start: proxySetting('8082', '8089'),
  },
  {
    name: 'body limit too low',
    servers: ['edge'],
    cause: /too large body|413/,
    start: proxySetting('size 1m', 'size 1k'),
  },
  {
    name: 'proxy stopped',
    servers: ['edge'],
    cause: /nginx.*(down|refused)|down.*nginx/is,
    start: stopping(({ nginx }) => nginx),
  },
  {
    name: 'traffic stopped',
    servers: ['edge'],
    cause: /traffic|no requests/i,
    start({ traffic }) {
      traffic.factor = 0;
      return () => Object.assign(traffic, { factor: 1 });
    },
  },
  {
    name: 'forwarder stopped',
    servers: ['db'],
    harms: [],
    cause: /forwarder.*(silent|stopped)|silent/is,
    start: stopping(({ forwarders }) => forwarders.db),
  },
];

const PROBED = ['wp-admin', '.env', 'phpmyadmin', 'cgi-bin', 'backup', 'vendor', 'products/admin', 'config'];

export const HARMLESS = [
  {
    name: 'clean deploy',
    start({ catalog }) {
      writeFileSync('catalog-version', '2.1.0');
      catalog.signal('SIGHUP');
    },
  },
  {
    name: 'scanner',
    async start({ random }) {
      for (let count = 0; count < 1000; count++) {
        const name = Array.from({ length: 6 }, () => random.pick('abcdefghijklmnop')).join('');
        await Promise.all([visit('GET', `/${random.pick(PROBED)}/${name}.php`), sleep(25)]);
      }
    },
  },
  {
    name: 'traffic burst',
    async start({ traffic }) {
      traffic.factor = 5;
      await sleep(30_000);
      traffic.factor = 1;
    },
  },
  {
    name: 'log rotation',
    start({ nginx }) {
      renameSync('logs/access.log', 'logs/access.log.1');
      nginx.signal('SIGUSR1');
    },
  },
];
