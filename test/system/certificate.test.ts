import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startCli } from '../support/cli.js';
import { serve } from '../support/http.js';
import { scratchFolder } from '../support/scratch.js';

test("an HTTPS probe reports its certificate's expiry, and still checks the host's name", async () => {
  const folder = scratchFolder();
  const request = 'req -x509 -newkey ed25519 -nodes -days 9 -keyout key.pem -out cert.pem -subj /CN=shop';
  execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd: folder,
    stdio: 'ignore',
  });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name)));
  const app = createServer({ key, cert }, (_, response) => response.end()).listen(0, '127.0.0.1');
  await once(app, 'listening');
  onTestFinished(() => void app.close());

  const checks = {};
  const url = await serve(async (request, response) => {
    const body = await json(request);
    if (request.url.endsWith('/health')) for (const check of [body].flat()) checks[check.name] = check;
    response.end();
  });
  const health = ['127.0.0.1', 'localhost'].map((name) => ({ name, url: `https://${name}:${app.address().port}` }));
  const config = { server: 'shop', backend: { url, token: 'a-token' }, stateDir: 'state', health };
  writeFileSync(join(folder, 'forwarder.yml'), JSON.stringify(config));
  startCli([], { cwd: folder, env: { NODE_EXTRA_CA_CERTS: join(folder, 'cert.pem') } });

  await expect
    .poll(() => checks)
    .toMatchObject({
      '127.0.0.1': { status: 'UP', certificateExpiresAt: Date.parse(new X509Certificate(cert).validTo) },
      localhost: { status: 'DOWN', message: expect.stringMatching(/^TLS failed/) },
    });
});
