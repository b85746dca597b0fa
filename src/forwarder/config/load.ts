import { join } from 'node:path';
import * as z from 'zod/mini';
import { readBackendAccess } from './backend-access.js';
import { checkSettings } from './check-settings.js';
import type { ForwarderConfig, LogSource, ProbeConfig } from './config.js';
import { type ConfigSource, refuseProblems } from './config-source.js';
import { findSource } from './find-source.js';
import { resolvePath, resolveStateDir } from './paths.js';
import { type Settings, settingsSchema } from './schema.js';

export interface LoadedConfig {
  config: ForwarderConfig;
  /** The file's path, or "the environment". */
  origin: string;
}

/** Throws one UserError that lists every problem. */
export function loadConfig(file: string | undefined, env: NodeJS.ProcessEnv = process.env): LoadedConfig {
  const source = findSource(file, env);
  const problems = [...source.problems];
  const settings = checkSettings(settingsSchema, source.values, problems) as Settings;
  const access = readBackendAccess(source, problems);
  if (settings?.logs.some(({ container }) => container) && !settings.docker.socket) {
    const path = ['logs', settings.logs.findIndex(({ container }) => container), 'container'];
    problems.push({ path, message: 'needs docker.socket; add `docker: {socket: /var/run/docker.sock}`' });
  }
  if (settings?.docker.allowActions.length && !settings.docker.socket) {
    const message = 'needs docker.socket; add `socket: /var/run/docker.sock` beside it';
    problems.push({ path: ['docker', 'allowActions'], message });
  }
  refuseProblems(source, problems);

  const { server, backend, metrics, batch, docker } = settings;
  const ingestUrl = `${backend.url}/api/servers/${encodeURIComponent(server)}/ingest`;
  const config: ForwarderConfig = {
    server,
    backend: {
      url: backend.url,
      routes: {
        logs: `${ingestUrl}/logs`,
        metrics: backend.metricsUrl ?? `${ingestUrl}/metrics`,
        health: backend.healthUrl ?? `${ingestUrl}/health`,
        heartbeat: `${ingestUrl}/heartbeat`,
      },
      timeoutMs: backend.timeout,
      ...access,
    },
    discordWebhookUrl: settings.discordWebhookUrl,
    stateDir: resolveStateDir(source.folder, settings, env),
    logs: resolveLogs(source, settings.logs),
    containers: settings.logs.flatMap(({ container, exclude = [], ...log }) =>
      container ? [{ ...log, container, exclude }] : [],
    ),
    journals: settings.logs.flatMap(({ journal, journalDirectory, exclude = [], ...log }) =>
      journal
        ? [
            {
              ...log,
              journal,
              exclude,
              journalDirectory: journalDirectory && resolvePath(source.folder, journalDirectory),
            },
          ]
        : [],
    ),
    masking: settings.masking,
    batch: { maxEvents: batch.maxEvents, flushIntervalMs: batch.flushInterval },
    spoolMaxBytes: settings.spool.maxSize,
    metrics: metrics.enabled
      ? {
          intervalMs: metrics.interval,
          scope: metrics.scope,
          actuatorUrl: metrics.actuatorUrl,
          processes: metrics.processes,
        }
      : undefined,
    health: resolveProbes(settings.health),
    dockerSocket: docker.socket?.startsWith('tcp://')
      ? docker.socket
      : docker.socket && resolvePath(source.folder, docker.socket),
    allowActions: docker.allowActions,
  };
  return { config, origin: source.origin };
}

/** The keys that decide how logs are read, for a command that sends nothing and so needs no secret. */
export function loadLogSettings(
  file: string,
  env: NodeJS.ProcessEnv = process.env,
): Pick<ForwarderConfig, 'logs' | 'masking'> {
  const source = findSource(file, env);
  const { logs, masking } = settingsSchema.shape;
  const problems = source.problems.filter(({ path }) => path[0] === 'logs' || path[0] === 'masking');
  const settings = checkSettings(z.object({ logs, masking }), source.values, problems) as Settings;
  refuseProblems(source, problems);
  return { logs: resolveLogs(source, settings.logs), masking: settings.masking };
}

function resolveLogs({ folder }: ConfigSource, logs: Settings['logs']): LogSource[] {
  return logs
    .filter(({ path }) => path)
    .map((log) => ({
      ...log,
      path: resolvePath(folder, log.path as string),
      // A bare name, such as `*.gz`, applies in whatever folder the source matches.
      exclude: (log.exclude ?? []).map((glob) =>
        glob.includes('/') && !glob.startsWith('**/') ? resolvePath(folder, glob) : join('/**', glob),
      ),
    }));
}

function resolveProbes(probes: Settings['health']): ProbeConfig[] {
  const uses = new Map<string, number>();
  return probes.map(({ url, name, interval, timeout, startPeriod, headers }) => {
    const { host, pathname } = new URL(url);
    const wanted = name ?? `${host}${pathname}`.replace(/\/$/, '').slice(0, 100);
    // The backend keeps one history for each name.
    const use = (uses.get(wanted) ?? 0) + 1;
    uses.set(wanted, use);
    return {
      name: use > 1 ? `${wanted} (${use})` : wanted,
      url,
      intervalMs: interval,
      timeoutMs: timeout,
      startPeriodMs: startPeriod,
      headers,
    };
  });
}
