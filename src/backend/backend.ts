import { createHmac, randomUUID } from 'node:crypto';
import { getRequestListener } from '@hono/node-server';
import { Registry } from 'prom-client';
import { UserError } from '../common/errors.js';
import { createLogger, type Logger } from '../common/logger.js';
import { type Alerts, startAlerts } from './alerts/alerts.js';
import type { BackendContext } from './context.js';
import { createDataFolder, readDataFile, removeUrlFile, writeDataFile } from './data-folder.js';
import { createApp } from './http/app.js';
import { createRefusalPace } from './http/auth.js';
import { type Listener, listen } from './http/listen.js';
import { type BackendOptions, defaultOptions } from './options.js';
import { registerConfiguredServers } from './registration.js';
import { type Retention, startRetention } from './retention/retention.js';
import { startSealing } from './retention/sealing.js';
import { isUnavailable, refuseUnfinishedCopy } from './store/availability.js';
import { noteRestore } from './store/backup.js';
import { isDamage } from './store/damage.js';
import { releaseLeases } from './store/leases.js';
import { DiskReserve } from './store/reserve.js';
import { openStore, unusableStore } from './store/store.js';
import { generateToken, MIN_TOKEN_LENGTH, setBuiltInTokens } from './store/tokens.js';
import { Troubles } from './troubles.js';

export interface Backend {
  /** Where it listens. */
  url: string;
  adminToken: string;
  context: BackendContext;
  alerts: Alerts;
  stop(): Promise<void>;
}

interface BackendDependencies {
  log?: Logger;
  now?: () => number;
}

export async function startBackend(
  given: Partial<BackendOptions>,
  { log = createLogger(), now = Date.now }: BackendDependencies = {},
): Promise<Backend> {
  const options: BackendOptions = {
    ...defaultOptions(),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  createDataFolder(options.dataDir);
  const reserve = options.databaseUrl ? undefined : new DiskReserve(options.dataDir);
  const troubles = new Troubles(log);
  const store = await openStore(options, () => troubles.set('damage', true));
  let retention: Retention | undefined;
  let listener: Listener | undefined;
  const localUrl = (): string => listener?.url ?? '';
  const context: BackendContext = {
    store,
    options,
    log,
    now,
    troubles,
    reserve,
    makeRoom: async () => retention?.runNow(),
    refusalDelayMs: createRefusalPace(),
    telemetry: new Registry(),
    replicaId: randomUUID(),
    localUrl,
    publicUrl: () => options.publicUrl ?? localUrl(),
  };

  const jobs: { stop(): unknown }[] = [];
  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    await Promise.all([listener?.close(), ...jobs.map((job) => job.stop())]);
    // If the database is unreachable, the leases expire by themselves.
    await releaseLeases(store, context.replicaId).catch(() => {});
    const close = (): Promise<void> => store.db.destroy();
    await (reserve ? reserve.whileClosing(close) : close());
    removeUrlFile(options.dataDir, localUrl());
  };

  try {
    let open = (): void => {};
    const ready = new Promise<void>((resolve) => {
      open = resolve;
    });
    // The adapter's automatic clean-up would close a refused upload before the client has read the error.
    const handle = getRequestListener(createApp(context).fetch, {
      overrideGlobalObjects: false,
      autoCleanupIncoming: false,
    });
    // Listen first: a second start then fails on the port before it can change a token. Requests wait for `ready`.
    listener = await listen((request, response) => void ready.then(() => handle(request, response)), options);
    await refuseUnfinishedCopy(store);
    await troubles.load(store);
    const restored = await noteRestore(store, now());
    if (restored) log.warn(restored);
    const adminToken = await installAdminToken(context);
    await registerConfiguredServers(context);
    writeDataFile(options.dataDir, 'url', listener.url);
    const alerts = startAlerts(context);
    retention = startRetention(context);
    jobs.push(alerts, retention, startSealing(context));
    open();
    return { url: listener.url, adminToken, context, alerts, stop: () => (stopped ??= stop()) };
  } catch (error) {
    await stop();
    throw isDamage(error) || isUnavailable(error) ? unusableStore(options, error) : error;
  }
}

/**
 * Returns the admin token. The data folder always holds one for the commands run beside the backend. When the operator
 * sets their own, the folder gets one derived from it: theirs stays off the disk, and changing it replaces both.
 */
async function installAdminToken({ store, options, now }: BackendContext): Promise<string> {
  const { adminToken, dataDir } = options;
  const local = adminToken
    ? `sd_admin_${createHmac('sha256', adminToken).update('data folder').digest('hex').slice(0, 48)}`
    : (readDataFile(dataDir, 'admin-token') ?? generateToken('admin'));
  if (local.length < MIN_TOKEN_LENGTH) {
    throw new UserError(`admin-token in ${dataDir} is short enough to guess. Delete it, and a new one is made.`, 2);
  }
  writeDataFile(dataDir, 'admin-token', local);
  const tokens = [{ name: 'admin-token in the data folder', token: local }];
  if (adminToken) tokens.push({ name: 'SERVER_DOCTOR_ADMIN_TOKEN', token: adminToken });
  // Replicas that were given no token each make their own, and must not revoke one another's.
  await setBuiltInTokens(store, tokens, {
    now: now(),
    exclusive: store.dialect === 'sqlite' || adminToken !== undefined,
  });
  return adminToken ?? local;
}
