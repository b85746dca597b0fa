import { accessSync, constants, existsSync, lstatSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { errorCode, UserError } from '../../common/errors.js';
import { sum } from '../../common/numbers.js';
import { PACKAGE_ROOT } from '../../common/package-info.js';
import { type ConfigValues, fillConfig } from '../../guide/example-files.js';
import { resolvePath } from '../config/paths.js';
import { Folders } from '../tail/folders.js';
import { expandGlob } from '../tail/glob.js';
import type { Answers } from './answers.js';
import { findDockerSocket } from './find-services.js';

/** Up to this, what a log holds already is worth sending: it gives the first diagnosis something to say. */
const MAX_HISTORY_BYTES = 20 * 1024 * 1024;

/** Called before anything is asked or registered. */
export function refuseUnwritable(file: string): void {
  if (lstatSync(file, { throwIfNoEntry: false })) {
    throw new UserError(`${file} exists, and init never overwrites. Edit it, or name a new file with --config.`);
  }
  try {
    accessSync(dirname(file), constants.W_OK);
  } catch (error) {
    const cause = errorCode(error) === 'ENOENT' ? 'its folder does not exist' : 'this user cannot write in its folder';
    throw new UserError(`Cannot write ${file}: ${cause}. Name another place with --config.`);
  }
}

export function writeConfig(
  file: string,
  { log, container, journal, healthUrl, ...answers }: Answers,
  tokenFile?: string,
): void {
  const schema = pathToFileURL(join(PACKAGE_ROOT, 'dist', 'forwarder.schema.json'));
  const logs = [
    ...log.map(toLogSource),
    ...container.map((container) => ({ container })),
    ...journal.map((journal) => ({ journal })),
  ];
  const dockerSocket = container.length > 0 ? findDockerSocket() : undefined;
  const config = fillConfig('forwarder.yml', { ...answers, tokenFile, logs, healthUrls: healthUrl, dockerSocket });
  writeFileSync(file, `# yaml-language-server: $schema=${schema}\n${config}`, { flag: 'wx' });
}

/** Absolute, so that the config can be moved to /etc. */
function toLogSource(given: string): ConfigValues['logs'][number] {
  const absolute = resolvePath(resolve(), given);
  const path = statOf(absolute)?.isDirectory() ? join(absolute, '*.log') : absolute;
  const files = expandGlob({ path, exclude: [] }, new Folders()).flatMap((file) => statOf(file) ?? []);
  const bytes = sum(files.map(({ size }) => size));
  // A log that cannot be measured may be huge.
  return { path, startAt: files.length > 0 && bytes <= MAX_HISTORY_BYTES ? 'beginning' : 'end' };
}

function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path) : undefined;
}
