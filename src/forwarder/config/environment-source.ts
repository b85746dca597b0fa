import { unescape as unescapePath } from 'node:querystring';
import { parseSwitch, SWITCH_RULE } from '../../common/units.js';
import type { ConfigProblem, ConfigSource } from './config-source.js';

export const LOG_URL_VARIABLE = 'MCP_LOG_INGEST_URL';

const LOG_URL = /^(.*)\/api\/servers\/([^/]+)\/ingest\/logs\/?$/;

const VARIABLE_OF_KEY: Record<string, string> = {
  server: `${LOG_URL_VARIABLE} (the server's name)`,
  'backend.url': LOG_URL_VARIABLE,
  'backend.metricsUrl': 'MCP_METRIC_INGEST_URL',
  'backend.healthUrl': 'MCP_HEALTH_INGEST_URL',
  'backend.token': 'MCP_TOKEN',
  'backend.allowPlainHttp': 'ALLOW_PLAIN_HTTP',
  'backend.timeout': 'HTTP_TIMEOUT_MS',
  discordWebhookUrl: 'DISCORD_WEBHOOK_URL',
  'logs.0.path': 'LOG_PATH',
  'logs.0.startAt': 'START_AT_END',
  'batch.maxEvents': 'BATCH_MAX_LINES',
  'batch.flushInterval': 'FLUSH_INTERVAL_MS',
  'metrics.interval': 'METRIC_INTERVAL',
  'metrics.actuatorUrl': 'ACTUATOR_URL',
  'health.0.url': 'HEALTH_URL',
  'health.0.interval': 'HEALTH_INTERVAL',
};

/** Turns the variables into the settings that a file would hold, so that both are checked by the same rules. */
export function environmentSource(env: NodeJS.ProcessEnv): ConfigSource {
  const problems: ConfigProblem[] = [];
  const read = (key: string): string | undefined => env[VARIABLE_OF_KEY[key] ?? '']?.trim() || undefined;
  const withUnit = (key: string, unit: string): string | undefined => read(key)?.replace(/^[\d.]+$/, `$&${unit}`);

  const [, url, name = 'unknown'] = LOG_URL.exec(read('backend.url') ?? '') ?? [];
  if (!url) {
    problems.push({
      path: ['backend', 'url'],
      message: 'must have the form https://HOST/api/servers/NAME/ingest/logs',
    });
  }
  const startAtEnd = parseSwitch(read('logs.0.startAt') ?? 'true');
  if (startAtEnd === undefined) problems.push({ path: ['logs', 0, 'startAt'], message: SWITCH_RULE });

  const logPath = read('logs.0.path');
  const healthUrl = read('health.0.url');
  return {
    origin: 'the environment',
    folder: process.cwd(),
    problems,
    values: {
      server: unescapePath(name),
      backend: {
        url,
        metricsUrl: read('backend.metricsUrl'),
        healthUrl: read('backend.healthUrl'),
        token: read('backend.token'),
        allowPlainHttp: read('backend.allowPlainHttp'),
        timeout: withUnit('backend.timeout', 'ms'),
      },
      discordWebhookUrl: read('discordWebhookUrl'),
      logs: logPath && [{ path: logPath, startAt: startAtEnd ? 'end' : 'beginning' }],
      batch: { maxEvents: read('batch.maxEvents'), flushInterval: withUnit('batch.flushInterval', 'ms') },
      metrics: { interval: withUnit('metrics.interval', 's'), actuatorUrl: read('metrics.actuatorUrl') },
      health: healthUrl && [{ url: healthUrl, interval: withUnit('health.0.interval', 's') }],
    },
    locate: (path) => ({ label: VARIABLE_OF_KEY[path.join('.')] ?? path.join('.'), line: 0 }),
  };
}
