// Called by .ci/conformance with the Node that runs the suite and the suite's script.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { startBackend } from '../dist/backend/backend.js';

// The other scenarios call the suite's own sample tools, or test features that this server does not declare.
const SCENARIOS = {
  '2025-11-25': ['server-initialize', 'ping', 'tools-list', 'prompts-list', 'dns-rebinding-protection'],
  '2026-07-28': [
    'server-stateless',
    'tools-list',
    'prompts-list',
    'caching',
    'http-header-validation',
    'dns-rebinding-protection',
  ],
};

const [node, suite] = process.argv.slice(2);
const dataDir = mkdtempSync(join(tmpdir(), 'conformance-'));
const backend = await startBackend({ port: 0, dataDir });

// The suite sends no token. This adds one and leaves the rest, Host and Origin too, as they are.
const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${backend.adminToken}` };
  const upstream = request(backend.url + incoming.url, { method: incoming.method, headers }, (answer) => {
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  });
  incoming.pipe(upstream.on('error', () => outgoing.destroy()));
}).listen(0, '127.0.0.1');
await once(proxy, 'listening');
const url = `http://127.0.0.1:${proxy.address().port}/mcp`;

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    const args = [suite, 'server', '--url', url, '--scenario', scenario, '--spec-version', revision];
    const run = spawn(node, [...args, '--expected-failures', '.ci/conformance-not-applicable.yml']);
    const [[code], stdout, stderr] = await Promise.all([once(run, 'close'), text(run.stdout), text(run.stderr)]);
    const [, passed, total] = /^Passed: ([1-9]\d*)\/(\d+)/m.exec(stdout) ?? [];
    if (code === 0 && passed) {
      console.log(`${revision} ${scenario}: ${passed} checks passed, ${total - passed} not applicable`);
      continue;
    }
    console.log(`${revision} ${scenario} failed:`, stdout, stderr);
    process.exitCode = 1;
  }
}

proxy.closeAllConnections();
proxy.close();
await backend.stop();
rmSync(dataDir, { recursive: true });
