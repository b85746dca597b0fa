import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../../common/package-info.js';
import { shellWord } from '../../common/shell.js';
import { isLoopbackListener } from '../../common/urls.js';
import type { DashboardStatus } from '../api-types.js';
import { listBrokenChannels } from '../channels/health.js';
import type { BackendContext } from '../context.js';
import type { BackendOptions } from '../options.js';

const PROGRAM = 'server-doctor-forwarder';

export async function readStatus(
  { store, options }: BackendContext,
  { hasToken, isSignedIn }: { hasToken: boolean; isSignedIn: boolean },
): Promise<DashboardStatus> {
  const command = { program: program(), flags: `--data-dir ${shellWord(resolve(options.dataDir))}` };
  return {
    revoked: hasToken && !isSignedIn,
    command: isSignedIn || isForThisMachineOnly(options) ? command : null,
    brokenChannels: isSignedIn ? await listBrokenChannels(store.db) : [],
  };
}

function isForThisMachineOnly({ host, publicUrl, allowedHosts }: BackendOptions): boolean {
  return isLoopbackListener(host) && !publicUrl && allowedHosts.length === 0;
}

/**
 * A command that runs this executable from any folder, unlike `npx`. Under npm, PATH is no guide: npm adds folders to
 * it that the user's shell lacks.
 */
function program(): string {
  const isOnPath = (file: string): boolean => (process.env.PATH ?? '').split(delimiter).includes(dirname(file));
  const [, script = ''] = process.argv;
  if (basename(script) === PROGRAM && isOnPath(script) && !process.env.npm_command) return PROGRAM;
  const node = isOnPath(process.execPath) ? 'node' : shellWord(process.execPath);
  return `${node} ${shellWord(join(PACKAGE_ROOT, 'bin', `${PROGRAM}.js`))}`;
}
