import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startBackendProcess } from '../support/backend.js';
import { startCli } from '../support/cli.js';
import { connectTestClient } from '../support/mcp.js';
import { scratchFolder } from '../support/scratch.js';

test('the demo diagnoses its incident, serves the client that it describes, and leaves nothing behind', async () => {
  const home = scratchFolder();
  const demo = startCli(['demo', '--port', '0'], { cwd: home, env: { HOME: home, TMPDIR: home } });
  const [, url, token] = await demo.waitFor(/server-doctor (\S+)\/mcp --header "Authorization: Bearer (\S+)"/);
  expect(demo.output()).toMatch(/degraded[\s\S]*SQLTransientConnectionException[\s\S]*CheckoutService\.placeOrder/i);
  expect(demo.output()).not.toContain('correct-horse');

  const mcp = await connectTestClient(url, token);
  await expect
    .poll(() => mcp.text('diagnose_server', { serverName: 'target' }))
    .toMatch(/down[\s\S]*OutOfMemoryError/i);

  expect((await demo.stop('SIGINT')).code).toBe(0);
  expect(readdirSync(home)).toEqual([]);
});

test('backend --demo lists the two demo servers and no real one', async () => {
  const backend = await startBackendProcess(['--demo'], { TMPDIR: scratchFolder() });
  await backend.register('payroll');
  const mcp = await connectTestClient(backend.url, backend.adminToken);
  await expect.poll(() => mcp.text('list_demo_servers')).toMatch(/^- demo:.*health UP/m);
  await expect.poll(() => mcp.text('list_demo_servers')).toMatch(/^- target:.*health DOWN/m);
  expect(await mcp.text('list_demo_servers')).not.toContain('payroll');
  expect((await backend.stop()).code).toBe(0);
});
