import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Backend, startBackend } from '../backend/backend.js';
import { mcpConnectCommand, signInLink } from '../backend/dashboard/sign-in-link.js';
import { callTool, connectMcp } from '../backend/mcp/client.js';
import { createToken } from '../backend/store/tokens.js';
import { UserError } from '../common/errors.js';
import { stopSignal } from '../common/stop-signal.js';
import { RUNNING_SERVER, STOPPED_SERVER, startDemoServers } from '../demo/demo-servers.js';
import { INCIDENT_UNDER_WAY_MS } from '../demo/sample-app.js';
import { readBackendFlags } from './backend-flags.js';
import { printLine } from './output.js';

export async function demoCommand(flags: { port?: string }): Promise<void> {
  const { port } = readBackendFlags(flags);
  const stopped = stopSignal(['SIGINT', 'SIGTERM', 'SIGHUP']);
  const dataDir = mkdtempSync(join(tmpdir(), 'server-doctor-demo-'));
  let backend: Backend | undefined;
  let servers: { stop(): Promise<void> } | undefined;
  try {
    backend = await startBackend({ dataDir, port }).catch((error: unknown) => {
      // Port 8080 is often taken, and a demo that was given no port should just start.
      if (port === undefined && error instanceof UserError) return startBackend({ dataDir, port: 0 });
      throw error;
    });
    servers = await startDemoServers(backend);
    console.log(
      `Started a backend on ${backend.url}, a sample shop and its forwarder. Waiting for the shop's incident…\n`,
    );
    const interrupted = await Promise.race([stopped, sleep(INCIDENT_UNDER_WAY_MS, undefined, { ref: false })]);
    if (!interrupted) printLine(await tour(backend));
    await stopped;
  } finally {
    await servers?.stop();
    await backend?.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}

async function tour({ url, adminToken, context }: Backend): Promise<string> {
  const { token } = await createToken(context.store, { role: 'read', name: 'demo', now: context.now() });
  const client = await connectMcp({ url, token });
  const diagnosis = await callTool(client, 'diagnose_server', { serverName: RUNNING_SERVER }).finally(() =>
    client.close(),
  );
  return `An MCP client called diagnose_server for "${RUNNING_SERVER}", and got:

${diagnosis.text}

${'─'.repeat(72)}
Open the dashboard (this link signs you in):

  ${signInLink(url, adminToken, RUNNING_SERVER)}

Or connect an MCP client, and ask what is wrong with "${RUNNING_SERVER}" (running) or "${STOPPED_SERVER}" (stopped):

  ${mcpConnectCommand(`${url}/mcp`, token)}

Ctrl-C stops the demo and deletes its data.`;
}
