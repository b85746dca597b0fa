import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Document, parseDocument, stringify } from 'yaml';
import { PACKAGE_ROOT } from '../common/package-info.js';

// The files under examples/ are the one source of what the guide prints and `init` writes.

export interface ConfigValues {
  server: string;
  backendUrl: string;
  /** In place of the MCP_TOKEN variable. */
  tokenFile?: string;
  logs: { path: string; startAt?: 'end' | 'beginning' }[];
  healthUrl?: string;
  actuatorUrl?: string;
}

const YAML_STYLE = { lineWidth: 0, flowCollectionPadding: false };

export function readExample(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, 'examples', name), 'utf8');
}

/** An example config with these values in it, and its comments kept. */
export function fillConfig(example: 'forwarder.yml' | 'docker-compose/forwarder.yml', values: ConfigValues): string {
  const { server, backendUrl, tokenFile, logs, healthUrl, actuatorUrl } = values;
  const config: Document = parseDocument(readExample(example));
  const set = (path: (string | number)[], value: string): void => config.setIn(path, value);

  set(['server'], server);
  set(['backend', 'url'], backendUrl);
  if (tokenFile) {
    config.deleteIn(['backend', 'token']);
    set(['backend', 'tokenFile'], tokenFile);
  }
  if (logs.length === 0) config.delete('logs');
  for (const [index, { path, startAt }] of logs.entries()) {
    set(['logs', index, 'path'], path);
    if (startAt) set(['logs', index, 'startAt'], startAt);
  }
  if (actuatorUrl) set(['metrics', 'actuatorUrl'], actuatorUrl);
  else config.delete('metrics');
  if (healthUrl) {
    set(['health', 0, 'url'], healthUrl);
  } else {
    // A guessed URL would report the app as down.
    config.delete('health');
    config.comment = ' To learn when the app is down, add:\n health:\n   - url: http://HOST:PORT/health';
  }
  return config.toString(YAML_STYLE);
}

/** The compose example's sidecar, as an addition to the user's own compose file. */
export function sidecarCompose(appLogFolder: string): string {
  const example: Document = parseDocument(readExample('docker-compose/docker-compose.yml'));
  example.setIn(['services', 'forwarder', 'build'], '${SERVER_DOCTOR_SOURCE:?set it in .env}');
  example.deleteIn(['volumes', 'backend-data']);
  const services = { app: { volumes: [`logs:${appLogFolder}`] }, forwarder: example.getIn(['services', 'forwarder']) };
  return stringify({ services, volumes: example.get('volumes') }, YAML_STYLE);
}
