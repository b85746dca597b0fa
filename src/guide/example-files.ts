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
  logs: { path?: string; container?: string; journal?: string; startAt?: 'end' | 'beginning' }[];
  dockerSocket?: string;
  healthUrls: string[];
  actuatorUrl?: string;
}

const YAML_STYLE = { lineWidth: 0, flowCollectionPadding: false };

export function readExample(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, 'examples', name), 'utf8');
}

/** An example config with these values in it, and its comments kept. */
export function fillConfig(example: 'forwarder.yml' | 'docker-compose/forwarder.yml', values: ConfigValues): string {
  const { server, backendUrl, tokenFile, logs, dockerSocket, healthUrls, actuatorUrl } = values;
  const config: Document = parseDocument(readExample(example));
  const set = (path: (string | number)[], value: string): void => config.setIn(path, value);

  set(['server'], server);
  set(['backend', 'url'], backendUrl);
  if (tokenFile) {
    config.deleteIn(['backend', 'token']);
    set(['backend', 'tokenFile'], tokenFile);
  }
  if (logs.length === 0) config.delete('logs');
  // The example's first entry is filled in, so that its comments stay.
  if (logs[0] && !logs[0].path && config.hasIn(['logs', 0, 'path'])) config.setIn(['logs', 0], config.createNode({}));
  for (const [index, log] of logs.entries()) {
    for (const [key, value] of Object.entries(log)) set(['logs', index, key], value);
  }
  if (dockerSocket) set(['docker', 'socket'], dockerSocket);
  if (actuatorUrl) set(['metrics', 'actuatorUrl'], actuatorUrl);
  else config.delete('metrics');
  for (const [index, url] of healthUrls.entries()) {
    set(['health', index, 'url'], url);
    set(['health', index, 'startPeriod'], config.getIn(['health', 0, 'startPeriod']) as string);
  }
  if (healthUrls.length === 0) {
    // A guessed URL would report the app as down.
    config.delete('health');
    config.comment = ' To learn when the app is down, add:\n health:\n   - url: http://HOST:PORT/health';
  }
  return config.toString(YAML_STYLE);
}

/** The compose example's sidecar, as an addition to the user's own compose file. */
export function sidecarCompose(): string {
  const example: Document = parseDocument(readExample('docker-compose/docker-compose.yml'));
  example.setIn(['services', 'forwarder', 'build'], '${SERVER_DOCTOR_SOURCE:?set it in .env}');
  example.deleteIn(['volumes', 'backend-data']);
  const services = { forwarder: example.getIn(['services', 'forwarder']) };
  return stringify({ services, volumes: example.get('volumes') }, YAML_STYLE);
}
