import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { freePort } from '../support/http.js';
import { connectTestClient } from '../support/mcp.js';
import { scratchFolder } from '../support/scratch.js';

// With no Docker engine: the Dockerfile's own steps and the compose example's own commands, with the image's folders
// moved under a scratch folder. Needs the npm registry, and root to become the image's user.

const instructions = readFileSync('Dockerfile', 'utf8').replaceAll('\\\n', '').split('\n');
const argumentsOf = (name: string) =>
  instructions.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
const IMAGE_FOLDER = /(?<=^|\s)\/(?:app|state|logs|etc\/server-doctor|usr\/local\/bin)\b/g;

function buildImage() {
  const root = scratchFolder();
  chmodSync(root, 0o755);
  const inImage = (text: string) => text.replace(IMAGE_FOLDER, `${root}$&`);
  for (const folder of ['build', 'etc', 'usr/local/bin']) mkdirSync(join(root, folder), { recursive: true });
  for (const name of readFileSync('.dockerignore', 'utf8').match(/(?<=^!).+/gm) ?? []) {
    cpSync(name, join(root, 'build', name), { recursive: true });
  }
  const env = { ...process.env, NODE_ENV: undefined };
  for (const step of argumentsOf('RUN')) execFileSync('sh', ['-c', inImage(step)], { cwd: join(root, 'build'), env });

  const [uid, gid] = argumentsOf('USER')[0].split(':').map(Number);
  const settings = inImage(argumentsOf('ENV')[0].replaceAll('=', ' ')).matchAll(/(\S+) (\S+)/g);
  const variables = Object.fromEntries([...settings].map(([, name, value]) => [name, value]));
  const PATH = `${root}/usr/local/bin:${dirname(process.execPath)}:/usr/bin:/bin`;
  const cwd = inImage(String(argumentsOf('WORKDIR').at(-1)));
  return { inImage, uid, options: (extra: object) => ({ cwd, uid, gid, env: { PATH, ...variables, ...extra } }) };
}

test.runIf(process.getuid?.() === 0)(
  'the image runs the compose example as its own user',
  { timeout: 600_000 },
  async () => {
    const { inImage, uid, options } = buildImage();
    const { services } = parse(readFileSync('examples/docker-compose/docker-compose.yml', 'utf8'));
    const [appPort, backendPort] = [String(await freePort()), String(await freePort())];
    const start = ([command, ...args]: string[], env: object = {}) => {
      const child = spawn(command, args, { ...options(env), stdio: 'ignore' });
      const exited = once(child, 'exit');
      onTestFinished(async () => void (child.kill('SIGKILL') && (await exited)));
      const healthCheck = argumentsOf('HEALTHCHECK')[0]
        .replace(/^.*?CMD /, '')
        .replace('/proc/1/', `/proc/${child.pid}/`);
      return {
        exec: (line: string) => spawnSync('sh', ['-c', line], { ...options(env), encoding: 'utf8' }),
        isHealthy: () => spawnSync('sh', ['-c', healthCheck], options(env)).status === 0,
        stop: () => child.kill('SIGTERM') && exited,
      };
    };

    const config = readFileSync('examples/docker-compose/forwarder.yml', 'utf8')
      .replace('backend:8080', `127.0.0.1:${backendPort}`)
      .replace('app:9090', `127.0.0.1:${appPort}`);
    writeFileSync(inImage('/etc/server-doctor/forwarder.yml'), inImage(config));
    const entrypoint = JSON.parse(argumentsOf('ENTRYPOINT')[0]);
    const onLoopback: Record<string, string> = { '0.0.0.0': '127.0.0.1', 9090: appPort };
    start(services.app.entrypoint.map((word: string) => onLoopback[word] ?? inImage(word)));
    const backend = start([...entrypoint, ...services.backend.command], {
      SERVER_DOCTOR_SERVERS: 'shop-api:a-token',
      SERVER_DOCTOR_HOST: '127.0.0.1',
      SERVER_DOCTOR_PORT: backendPort,
      STATE_DIRECTORY: inImage('/state/backend'),
    });
    const forwarder = start(entrypoint, { MCP_TOKEN: 'a-token' });

    await expect.poll(backend.isHealthy).toBe(true);
    await expect.poll(forwarder.isHealthy).toBe(true);
    await expect.poll(() => forwarder.exec('server-doctor-forwarder check').stdout).toContain('Ready to run');
    const [token = ''] = /sd_read_\w+/.exec(backend.exec('server-doctor-forwarder token create').stdout) ?? [];
    const mcp = await connectTestClient(`http://127.0.0.1:${backendPort}`, token);
    await expect.poll(() => mcp.text('diagnose_server', { serverName: 'shop-api' })).toMatch(/Exception/);
    expect(await mcp.text('get_setup_guide')).toContain('[Service]');
    expect(statSync(inImage('/state/backend')).uid).toBe(uid);

    expect(await forwarder.stop()).toEqual([0, null]);
    expect(await backend.stop()).toEqual([0, null]);
    expect([forwarder.isHealthy(), backend.isHealthy()]).toEqual([false, false]);
  },
);
