import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { startBackend } from '../../src/backend/backend.js';
import type { BackendOptions } from '../../src/backend/options.js';
import { registerServer } from '../../src/backend/registration.js';
import { sqliteFile } from '../../src/backend/store/sqlite.js';
import { openStore } from '../../src/backend/store/store.js';
import { createToken } from '../../src/backend/store/tokens.js';
import type { HealthCheck, Heartbeat, LogEvent, MetricSample } from '../../src/protocol/wire.js';
import { startCli } from './cli.js';
import { freePort } from './http.js';
import { scratchFolder } from './scratch.js';

type Headers = Record<string, string>;

/** An empty database on the PostgreSQL at `serverUrl`, dropped when the test ends. */
export async function freshDatabase(serverUrl: string) {
  const name = `doctor_${randomBytes(6).toString('hex')}`;
  const run = async (statement: string) => {
    const client = new pg.Client(serverUrl);
    await client.connect();
    await client.query(statement).finally(() => client.end());
  };
  await run(`create database ${name}`);
  onTestFinished(() => run(`drop database ${name} with (force)`));
  return Object.assign(new URL(serverUrl), { pathname: name }).href;
}

/** SQLite, or PostgreSQL when TEST_DATABASE_URL is set. Give the same one to two backends for a restart or a replica. */
export async function testStorage(): Promise<{ dataDir: string; databaseUrl?: string }> {
  const serverUrl = process.env.TEST_DATABASE_URL;
  return { dataDir: scratchFolder(), databaseUrl: serverUrl ? await freshDatabase(serverUrl) : undefined };
}

let emptyDatabase: Buffer | undefined;

/** On SQLite, a copy of a migrated database: the migrations are half of a backend's start. */
async function migratedStorage() {
  const storage = await testStorage();
  if (storage.databaseUrl) return storage;
  const file = sqliteFile(storage.dataDir);
  if (emptyDatabase) writeFileSync(file, emptyDatabase, { mode: 0o600 });
  else {
    await (await openStore(storage)).db.destroy();
    emptyDatabase = readFileSync(file);
  }
  return storage;
}

/** So that no test can reach Discord. */
const deadDiscord = async () => `http://127.0.0.1:${await freePort()}/api`;

/** A backend in this process, until the test ends. `now` replaces its clock. */
export async function startTestBackend({
  now = Date.now,
  ...options
}: Partial<BackendOptions> & { now?: () => number } = {}) {
  const logged: string[] = [];
  const note = (line: string) => void logged.push(line);
  const storage = options.dataDir || options.databaseUrl ? { dataDir: scratchFolder() } : await migratedStorage();
  const backend = await startBackend(
    { port: 0, discordApiUrl: await deadDiscord(), ...storage, ...options },
    { now, log: { info: note, warn: note, error: note } },
  );
  onTestFinished(() => backend.stop());
  const { context, url, adminToken } = backend;
  return {
    ...backend,
    logged,
    api: apiClient(url, adminToken),
    readToken: async () => (await createToken(context.store, { role: 'read', name: 'test', now: now() })).token,
    /** `headers`, such as the webhook's, go with each of its requests. */
    async register(name = 'shop-api', { demo, headers }: { demo?: boolean; headers?: Headers } = {}) {
      const { ingestToken } = await registerServer(context, name, { demo });
      return ingestClient(url, name, ingestToken, { now, headers });
    },
  };
}

export type TestBackend = Awaited<ReturnType<typeof startTestBackend>>;

/** The `backend` command of the real executable, until the test ends. `env` points the other commands at it. */
export async function startBackendProcess(args: string[] = [], variables: Record<string, string | undefined> = {}) {
  const storage =
    variables.SERVER_DOCTOR_DATA_DIR || variables.SERVER_DOCTOR_DATABASE_URL
      ? { dataDir: scratchFolder() }
      : await testStorage();
  const env = {
    SERVER_DOCTOR_PORT: '0',
    SERVER_DOCTOR_DATA_DIR: storage.dataDir,
    SERVER_DOCTOR_DATABASE_URL: storage.databaseUrl,
    SERVER_DOCTOR_DISCORD_API_URL: await deadDiscord(),
    ...variables,
  };
  const cli = startCli(['backend', ...args], { env });
  const url = (await cli.waitFor(/listening on (\S+) /))[1] as string;
  const adminToken = readFileSync(join(env.SERVER_DOCTOR_DATA_DIR, 'admin-token'), 'utf8').trim();
  const api = apiClient(url, adminToken);
  return {
    ...cli,
    url,
    env,
    adminToken,
    api,
    async register(name = 'shop-api') {
      const { body } = await api('POST', '/api/servers', { serverName: name });
      return ingestClient(url, name, body.ingestToken);
    },
  };
}

async function answer(response: Response) {
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.includes('json');
  return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
}

export function apiClient(url: string, token: string) {
  return async (method: string, path: string, body?: unknown, headers: Headers = {}) =>
    answer(
      await fetch(url + path, {
        method,
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
        body: body === undefined ? undefined : JSON.stringify(body),
      }),
    );
}

/** `post` returns whatever the answer is. The others fill in what a test leaves out, and throw unless it is 200. */
export function ingestClient(
  url: string,
  name: string,
  token: string,
  { now = Date.now, headers: always = {} as Headers } = {},
) {
  const post = async (route: string, body: unknown, headers: Headers = {}) =>
    answer(
      await fetch(`${url}/api/servers/${encodeURIComponent(name)}/ingest/${route}`, {
        method: 'POST',
        headers: { 'x-mcp-token': token, 'content-type': 'application/json', ...always, ...headers },
        body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
      }),
    );
  const send = async (route: string, body: unknown) => {
    const reply = await post(route, body);
    if (reply.status !== 200) throw new Error(`${route} answered ${reply.status}: ${JSON.stringify(reply.body)}`);
    return reply.body;
  };
  return {
    name,
    token,
    post,
    logs: (events: Partial<LogEvent>[]) =>
      send(
        'logs',
        events.map((event) => ({ ts: now(), level: 'INFO', message: 'hello', ...event })),
      ),
    metrics: ({
      ts = now(),
      eventId = randomUUID(),
      ...data
    }: Partial<MetricSample['data'] & { ts: number; eventId: string }> = {}) =>
      send('metrics', {
        serverName: name,
        ts,
        type: 'METRIC',
        eventId,
        data: { scope: 'host', cpuUsage: 0.1, memoryUsed: 2 ** 30, memoryMax: 2 ** 32, ...data },
      }),
    health: (check: Partial<HealthCheck> = {}) =>
      send('health', {
        ts: now(),
        status: 'UP',
        latencyMs: 5,
        httpStatus: 200,
        message: '',
        eventId: randomUUID(),
        ...check,
      }),
    heartbeat: (heartbeat: Partial<Heartbeat> = {}) =>
      send('heartbeat', {
        ts: now(),
        version: '0.1.0',
        startedAt: now() - 3_600_000,
        files: 1,
        lagBytes: 0,
        spoolBytes: 0,
        losses: [],
        problems: [],
        ...heartbeat,
      }),
  };
}

export type TestServer = ReturnType<typeof ingestClient>;
