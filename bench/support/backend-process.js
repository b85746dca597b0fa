// A backend through the real executable, on throwaway data: SQLite, or a new database on a PostgreSQL server.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { Agent, request } from 'undici';
import { callTool, connectMcp } from '../../dist/backend/mcp/client.js';
import { EXECUTABLE } from './our-forwarder.js';
import { folderBytes, usageOf } from './process-usage.js';

const ADMIN_TOKEN = 'admin-token-of-the-benchmark';

async function createDatabase(serverUrl) {
  const name = `bench_${process.pid}`;
  const client = new pg.Client(serverUrl);
  await client.connect();
  await client.query(`create database ${name}`);
  const drop = () => client.query(`drop database ${name} with (force)`).finally(() => client.end());
  const bytes = async () => Number((await client.query('select pg_database_size($1) as size', [name])).rows[0].size);
  return { url: Object.assign(new URL(serverUrl), { pathname: name }).href, drop, bytes };
}

/** Runs `use` against a backend that has `serverNames` registered, then removes everything. */
export async function withBackend({ serverNames, postgresUrl }, use) {
  const dataDir = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  const database = postgresUrl ? await createDatabase(postgresUrl) : undefined;
  const discord = createServer((post, reply) => post.resume().on('end', () => reply.end('{}'))).listen(0, '127.0.0.1');
  await once(discord, 'listening');
  // Node's flags are passed on, so that `node --cpu-prof bench/backend.js` profiles the backend too.
  const child = spawn(
    process.execPath,
    [...process.execArgv, EXECUTABLE, 'backend', '--port', '0', '--max-size', '100GB'],
    {
      stdio: ['ignore', 'pipe', 'inherit'],
      env: {
        SERVER_DOCTOR_DATA_DIR: dataDir,
        SERVER_DOCTOR_DATABASE_URL: database?.url,
        SERVER_DOCTOR_ADMIN_TOKEN: ADMIN_TOKEN,
        SERVER_DOCTOR_SERVERS: serverNames.map((name) => `${name}:${name}-token`).join(),
        SERVER_DOCTOR_DISCORD_API_URL: `http://127.0.0.1:${discord.address().port}`,
      },
    },
  );
  const exited = once(child, 'exit');
  const dispatcher = new Agent();
  try {
    const [welcome] = await Promise.race([once(child.stdout, 'data'), exited]);
    const [, url] = /listening on (\S+)/.exec(welcome) ?? [];
    if (!url) throw new Error('The backend did not start.');
    const mcp = await connectMcp({ url, token: ADMIN_TOKEN });
    return await use({
      url,
      adminToken: ADMIN_TOKEN,
      /** Throws unless the answer is 200. */
      async post(name, route, body) {
        const headers = {
          'x-mcp-token': `${name}-token`,
          'x-discord-webhook-url': `https://discord.com/api/webhooks/${serverNames.indexOf(name) + 1}/benchmark`,
        };
        const options = { method: 'POST', headers, body, dispatcher };
        const reply = await request(`${url}/api/servers/${name}/ingest/${route}`, options);
        const text = await reply.body.text();
        if (reply.statusCode !== 200) throw new Error(`${route} answered ${reply.statusCode}: ${text}`);
        return text;
      },
      async tool(name, args) {
        const { text, isError } = await callTool(mcp, name, args);
        if (isError) throw new Error(`${name} failed: ${text}`);
        return text;
      },
      cpuSeconds: () => usageOf(child.pid).cpuSeconds,
      peakMegabytes: () => Math.round(usageOf(child.pid).peakMb),
      async stopAndMeasureDisk() {
        child.kill();
        await exited;
        return database ? database.bytes() : folderBytes(dataDir);
      },
    }).finally(() => mcp.close());
  } finally {
    child.kill();
    await Promise.all([exited, dispatcher.destroy()]);
    discord.close();
    await database?.drop();
    rmSync(dataDir, { recursive: true });
  }
}
