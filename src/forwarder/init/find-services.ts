import { existsSync } from 'node:fs';
import { isRunning, listContainers } from '../containers/container.js';
import { DockerClient } from '../containers/docker-client.js';
import { listNames } from '../journal/journalctl.js';

const NOT_AN_APP = /^(?:systemd-|user@|user-runtime|.*getty@|dbus|cloud-|apt-|snapd|polkit|containerd|server-doctor)/;

/** A container or unit whose output `init` can offer to follow. */
export interface ServiceCandidate {
  kind: 'container' | 'journal';
  name: string;
  /** Of the compose project in the working folder, so most likely this app's. */
  nearby: boolean;
}

/** Where Docker's own client would look. */
export function findDockerSocket(): string {
  const host = process.env.DOCKER_HOST ?? '';
  return /^(?:unix|tcp):\/\//.test(host) ? host.replace('unix://', '') : '/var/run/docker.sock';
}

/** A machine without Docker or a journal, or a user without access to them, has none. */
export async function findServices(folder: string): Promise<ServiceCandidate[]> {
  const found = await Promise.all([findContainers(folder).catch(() => []), findUnits().catch(() => [])]);
  return found.flat();
}

async function findContainers(folder: string): Promise<ServiceCandidate[]> {
  const { containers, isOwn } = await listContainers(new DockerClient(findDockerSocket()));
  const candidates = containers
    .filter((container) => isRunning(container) && !isOwn(container) && !container.isOneOff)
    .map(
      ({ name, service, projectFolder }): ServiceCandidate => ({
        kind: 'container',
        name: service ?? name,
        nearby: projectFolder === folder,
      }),
    )
    .sort((a, b) => Number(b.nearby) - Number(a.nearby));
  return candidates.filter(({ name }, index) => candidates.findIndex((other) => other.name === name) === index);
}

/** Those that the machine's owner wrote come before the distribution's. */
async function findUnits(): Promise<ServiceCandidate[]> {
  const rank = (unit: string): number => Number(!existsSync(`/etc/systemd/system/${unit}`));
  return (await listNames({}, ['_SYSTEMD_UNIT']))
    .filter((unit) => unit.endsWith('.service') && !NOT_AN_APP.test(unit))
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((unit) => ({ kind: 'journal', name: unit.replace(/\.service$/, ''), nearby: false }));
}
