import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Backend } from '../backend/backend.js';
import { registerDemoServer } from '../backend/registration.js';
import { loadConfig } from '../forwarder/config/load.js';
import { startForwarder } from '../forwarder/forwarder.js';
import { startSampleApp } from './sample-app.js';
import { calmHistory, outOfMemory, SLOWDOWN_MS, slowdown } from './shop-log.js';

export const RUNNING_SERVER = 'demo';
export const STOPPED_SERVER = 'target';

const HISTORY_MINUTES = 45;

interface Stoppable {
  stop(): Promise<void>;
}

/** Two shops, each with a real forwarder: one runs and has an incident, the other has died. */
export async function startDemoServers(backend: Backend): Promise<Stoppable> {
  const folder = mkdtempSync(join(tmpdir(), 'server-doctor-shops-'));
  const started: Stoppable[] = [];
  const stop = async (): Promise<void> => {
    await Promise.all(started.map((part) => part.stop()));
    rmSync(folder, { recursive: true, force: true });
  };

  const startShop = async (name: string, history: string, { crashed }: { crashed: boolean }): Promise<void> => {
    const token = await registerDemoServer(backend.context, name);
    const logFile = join(folder, name, 'application.log');
    mkdirSync(join(folder, name));
    writeFileSync(logFile, history);
    const app = await startSampleApp({ logFile, host: '127.0.0.1', port: 0 });
    if (crashed) await app.stop();
    else started.push(app);

    const configFile = join(folder, name, 'forwarder.yml');
    const settings = {
      server: name,
      backend: { url: backend.url, token: '${MCP_TOKEN}', allowPlainHttp: true },
      stateDir: 'state',
      logs: [{ path: 'application.log', startAt: 'beginning' }],
      metrics: { interval: '5s' },
      health: [{ name: 'shop', url: app.healthUrl, interval: '1s' }],
    };
    writeFileSync(configFile, stringify(settings));
    // Drop the demo forwarders' info and warnings: the faults are staged, and the diagnosis shows them.
    const quiet = { info(): void {}, warn(): void {}, error: backend.context.log.error };
    started.push(await startForwarder(loadConfig(configFile, { MCP_TOKEN: token }).config, quiet));
  };

  try {
    const now = Date.now();
    const history = calmHistory(now - SLOWDOWN_MS, HISTORY_MINUTES);
    await startShop(RUNNING_SERVER, history + slowdown(now), { crashed: false });
    await startShop(STOPPED_SERVER, history + outOfMemory(now), { crashed: true });
    return { stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
