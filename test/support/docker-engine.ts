import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openNamespace, output } from './namespace.js';
import { scratchFolder } from './scratch.js';

/**
 * A real Docker engine of the test's own, with an image `busybox`. It can pull nothing. Needs root, and dockerd,
 * containerd, runc, docker and a static busybox on PATH; `network` also needs iptables.
 */
export async function startEngine({ network = false } = {}) {
  const folder = scratchFolder({ 'daemon.json': '{}' });
  const namespace = await openNamespace();
  const socket = join(folder, 'docker.sock');
  const env = { PATH: process.env.PATH, HOME: folder, DOCKER_HOST: `unix://${socket}`, DOCKER_BUILDKIT: '0' };
  const docker = (...args: string[]) => output('docker', args, { env });

  const launch = async () => {
    const started = namespace.start(
      'dockerd',
      `--config-file=${folder}/daemon.json`,
      `--data-root=${folder}/data`,
      `--cgroup-parent=${namespace.cgroup}`,
      `--host=unix://${socket}`,
      // Where a compose file expects it. This /run is the namespace's.
      '--host=unix:///run/docker.sock',
      '--group=root',
      ...(network ? [] : ['--bridge=none', '--iptables=false']),
    );
    await expect.poll(() => docker('version').then(() => 'up', started.log), { interval: 200 }).toBe('up');
    return started;
  };
  let daemon = await launch();

  /** Makes an image of a folder, with busybox's commands added. */
  const importImage = async (name: string, root: string, ...changes: string[]) => {
    const busybox = await output('which', ['busybox']);
    mkdirSync(join(root, 'bin'), { recursive: true });
    cpSync(busybox, join(root, 'bin/busybox'));
    const commands = (await output(busybox, ['--list'])).split('\n').filter((command) => command !== 'busybox');
    for (const command of commands) symlinkSync('busybox', join(root, 'bin', command));
    const script = 'root=$1; shift; chmod 755 "$root" && tar -C "$root" -c . | docker import "$@"';
    await output('sh', ['-c', script, 'sh', root, ...changes.map((change) => `--change=${change}`), '-', name], {
      env,
    });
  };
  await importImage('busybox', scratchFolder());

  return {
    socket,
    /** For another client of this engine, such as docker-compose. */
    env,
    namespace,
    docker,
    importImage,
    /** Starts a container that runs a shell script, and returns its id. */
    run: (name: string, script: string, ...options: string[]) =>
      docker('run', '--detach', '--stop-timeout=1', `--name=${name}`, ...options, 'busybox', 'sh', '-c', script),
    async restart() {
      await daemon.stop();
      daemon = await launch();
    },
  };
}
