import { existsSync, readFileSync } from 'node:fs';
import { UserError } from '../common/errors.js';
import { parseJson } from '../common/parse-json.js';
import { loadConfig } from '../forwarder/config/load.js';
import { askDaemon } from '../forwarder/state/daemon-socket.js';
import type { StatusReport } from '../forwarder/state/status-report.js';
import { printLine } from './output.js';

const ANSWER_TIMEOUT_MS = 3000;

/**
 * Validates the config, then sends SIGHUP to the forwarder. In a container this replaces `docker kill -s HUP`, which
 * would disable the restart policy.
 */
export async function reloadCommand(options: { config?: string }): Promise<void> {
  const { stateDir } = loadConfig(options.config).config;
  const answer = await askDaemon(stateDir, ANSWER_TIMEOUT_MS);
  const pid = typeof answer === 'string' ? undefined : parseJson<StatusReport>(answer.text)?.pid;
  if (!pid) throw new UserError(`No forwarder answers in ${stateDir}. Start it, or run reload as its user.`);
  // Seen from outside the forwarder's container, its process id is another program's.
  const command = `/proc/${pid}/cmdline`;
  if (
    process.platform === 'linux' &&
    !(existsSync(command) && readFileSync(command, 'utf8').includes('server-doctor'))
  ) {
    throw new UserError('The forwarder runs in another container. Run reload there, with `docker compose exec`.');
  }
  process.kill(pid, 'SIGHUP');
  printLine('The config is valid, and the forwarder is reloading it.');
}
