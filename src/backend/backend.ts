import { randomUUID } from 'node:crypto';
import { getRequestListener } from '@hono/node-server';
import { Registry } from 'prom-client';
import { createLogger, type Logger } from '../common/logger.js';
import { installAdminToken } from './admin-token.js';
import { type Alerts, startAlerts } from './alerts/alerts.js';
import type { BackendContext } from './context.js';
import { createDataFolder, withdrawUrl, writeNote } from './data-folder.js';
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
import { Troubles } from './troubles.js';

export interface Backend {
  /** Where it listens. */
  url: string;
  adminToken: string;
  context: BackendContext;
  alerts: Alerts;
  stop(): Promise<void>;
}

export interface Surroundings {
  log?: Logger;
  now?: () => number;
}

export async function startBackend(
  given: Partial<BackendOptions>,
  { log = createLogger(), now = Date.now }: Surroundings = {},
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
    // With the database away, the leases run out by themselves.
    await releaseLeases(store, context.replicaId).catch(() => {});
    const close = (): Promise<void> => store.db.destroy();
    await (reserve ? reserve.whileClosing(close) : close());
    withdrawUrl(options.dataDir, localUrl());
  };

  try {
    let open = (): void => {};
    const ready = new Promise<void>((resolve) => {
      open = resolve;
    });
    // Its clean-up would cut off a refused upload, and with it the answer that says why.
    const handle = getRequestListener(createApp(context).fetch, {
      overrideGlobalObjects: false,
      autoCleanupIncoming: false,
    });
    // The port comes first, so that a second start which finds it taken changes no token. Requests wait for the rest.
    listener = await listen((request, response) => void ready.then(() => handle(request, response)), options);
    await refuseUnfinishedCopy(store);
    await troubles.load(store);
    const restored = await noteRestore(store, now());
    if (restored) log.warn(restored);
    const adminToken = await installAdminToken(context);
    await registerConfiguredServers(context);
    writeNote(options.dataDir, 'url', listener.url);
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
