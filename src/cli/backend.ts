import { join } from 'node:path';
import { type Backend, startBackend } from '../backend/backend.js';
import { defaultDataDir } from '../backend/data-folder.js';
import { lockDataFolder } from '../backend/store/folder-lock.js';
import { listServers } from '../backend/store/servers.js';
import { tuneV8ForIngest } from '../backend/tune-v8.js';
import { VERSION } from '../common/package-info.js';
import { ownCommand, shellWord } from '../common/shell.js';
import { stopSignal } from '../common/stop-signal.js';
import { isLoopbackListener } from '../common/urls.js';
import { type BackendFlags, readBackendFlags } from './backend-flags.js';
import { printLine } from './output.js';

export async function backendCommand(flags: BackendFlags): Promise<void> {
  tuneV8ForIngest();
  const { demo, ...options } = readBackendFlags(flags);
  const unlock = options.databaseUrl
    ? undefined
    : lockDataFolder(
        options.dataDir ?? defaultDataDir(),
        'Stop that one, or give this one its own --data-dir and --port.',
      );
  const backend = await startBackend(options);
  const stopping = stopSignal();
  let demoServers: { stop(): Promise<void> } | undefined;
  try {
    if (demo) demoServers = await (await import('../demo/demo-servers.js')).startDemoServers(backend);
    printLine(await startupMessage(backend));
    await stopping;
  } finally {
    await demoServers?.stop();
    await backend.stop();
    unlock?.();
  }
}

async function startupMessage({ url, context }: Backend): Promise<string> {
  const { dataDir, adminToken, host, publicUrl } = context.options;
  const base = context.publicUrl();
  const localOnly = isLoopbackListener(host);
  const hasServers = (await listServers(context.store)).some((server) => !server.demo);
  const command = (words: string): string =>
    `${ownCommand()} ${words}${dataDir === defaultDataDir() ? '' : ` --data-dir ${shellWord(dataDir)}`}`;
  return [
    `Server Doctor ${VERSION} is listening on ${url}${localOnly ? ' (this machine only)' : ` (--host ${host})`}`,
    `  Dashboard    ${base}/`,
    `  MCP          ${base}/mcp`,
    `  Data         ${context.store.dialect === 'postgres' ? 'PostgreSQL' : dataDir}`,
    `  Admin token  in ${adminToken ? 'SERVER_DOCTOR_ADMIN_TOKEN' : join(dataDir, 'admin-token')}`,
    ...(localOnly || publicUrl ? [] : ['  Other machines can send data. To read from them too, set --public-url.']),
    '',
    ...(hasServers
      ? []
      : [
          // `init` finds a backend by the default data folder only.
          ...(dataDir === defaultDataDir() ? [`Next, watch this machine:  ${command('init')}`] : []),
          `Add any server:            ${command('register NAME')}`,
        ]),
    `Sign in as an admin:       ${command('token create --admin')}`,
    `Connect MCP, read-only:    ${command('token create')}`,
  ].join('\n');
}
