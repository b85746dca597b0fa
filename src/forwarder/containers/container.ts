import { existsSync, readFileSync } from 'node:fs';
import picomatch from 'picomatch';
import { parseSize } from '../../common/units.js';
import type { ContainerInfo } from '../../protocol/wire.js';
import type { ContainerSource } from '../config/config.js';
import { type DockerClient, DockerError, isGone, NOT_DOCKER } from './docker-client.js';

const MOUNTS = '/proc/self/mountinfo';
/** Of the `local` driver, and of the cache that serves drivers which cannot be read back. */
const DEFAULT_LOG_FILE_BYTES = 20 * 1024 * 1024;

type Labels = Record<string, string | undefined>;

/** The fields that we read of the Engine API's answer to an inspection. */
interface Inspection {
  Name?: string;
  Image?: string;
  Created?: string;
  RestartCount?: number;
  Config?: { Image?: string; Labels?: Labels | null };
  HostConfig?: {
    AutoRemove?: boolean;
    Memory?: number;
    NanoCpus?: number;
    CpuQuota?: number;
    CpuPeriod?: number;
    RestartPolicy?: { Name?: string; MaximumRetryCount?: number };
    LogConfig?: { Type?: string; Config?: Labels | null };
  };
  State?: {
    Status?: string;
    Health?: { Status?: string };
    OOMKilled?: boolean;
    ExitCode?: number;
    StartedAt?: string;
    FinishedAt?: string;
  };
}

interface Listed {
  Id: string;
  Command?: string;
  HostConfig?: { NetworkMode?: string };
}

/** What an event says of a container too, so it is known even of one that is already removed. */
export interface Identity {
  id: string;
  name: string;
  /** Its compose service, if it has one. */
  service?: string;
  /** Started by `docker compose run`. */
  isOneOff: boolean;
}

export interface Container extends Identity {
  info: ContainerInfo;
  createdAt: number;
  /** Where its compose file is. */
  projectFolder?: string;
  /** The image's name and id, which together show a deploy. */
  version: string;
  autoRemoves: boolean;
  /** Its restart policy has used its last retry. */
  hasGivenUp: boolean;
  memoryLimit?: number;
  /** In cores. */
  cpuLimit?: number;
  /** The size at which its log rotates, if the older files are kept. */
  logFileBytes?: number;
}

export function identify(id: string, name: string, labels: Labels): Identity {
  const isOneOff = labels['com.docker.compose.oneoff'] === 'True';
  return { id, name: name.replace(/^\//, ''), service: labels['com.docker.compose.service'], isOneOff };
}

export function matchesAny(globs: string[], { name, service }: Identity): boolean {
  return globs.some((glob) => [name, service].some((each) => each && picomatch.isMatch(each, glob)));
}

/** The first entry of the config that names the container. */
export function findSource(sources: ContainerSource[], identity: Identity): ContainerSource | undefined {
  return sources.find(({ container, exclude }) => matchesAny([container], identity) && !matchesAny(exclude, identity));
}

/** The `source` of its events, which stays the same across deploys. A one-off's exit is not its service's. */
export function sourceName(sources: ContainerSource[], container: Identity): string {
  const { name, service, isOneOff } = container;
  return findSource(sources, container)?.name ?? `container:${service ? service + (isOneOff ? '-run' : '') : name}`;
}

export function describeUnmatched(containers: Container[]): string {
  const names = [...new Set(containers.map(({ name, service }) => service ?? name))].slice(0, 10);
  return `no container or compose service matches; start it${names.length > 0 ? `, or choose among ${names.join(', ')}` : ''}`;
}

export function isRunning({ info: { state } }: Container): boolean {
  return state === 'running' || state === 'paused';
}

/** Every container, newest first, and a test for the forwarder's own: the one that it runs in, and those it replaced. */
export async function listContainers(
  client: DockerClient,
  signal?: AbortSignal,
): Promise<{ containers: Container[]; isOwn(container: Identity): boolean }> {
  const listed = await client.getJson<Listed[]>('/containers/json?all=true', signal).catch((error: unknown) => {
    throw isGone(error) ? new DockerError(NOT_DOCKER) : error;
  });
  if (!Array.isArray(listed)) throw new DockerError(NOT_DOCKER);
  const containers: Container[] = [];
  for (const { Id } of listed) {
    const container = await inspect(client, Id, signal);
    if (container) containers.push(container);
  }
  const ownId = findOwnId(listed);
  const own = containers.find(({ id }) => id === ownId);
  return {
    containers,
    isOwn: ({ name, service }) => own !== undefined && (service ?? name) === (own.service ?? own.name),
  };
}

/** Undefined if it is removed. An inspection also holds addresses and the environment, so fields are picked, never spread. */
export async function inspect(client: DockerClient, id: string, signal?: AbortSignal): Promise<Container | undefined> {
  let inspection: Inspection;
  try {
    inspection = await client.getJson(`/containers/${encodeURIComponent(id)}/json`, signal);
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
  const { Name = '', Image = '', Created, RestartCount = 0, Config, HostConfig = {}, State = {} } = inspection;
  const { RestartPolicy, NanoCpus, CpuQuota = 0, CpuPeriod } = HostConfig;
  const identity = identify(id, Name, Config?.Labels ?? {});
  const state = State.Status ?? 'unknown';
  const isStopped = state === 'exited' || state === 'dead';
  const exitCode = isStopped || state === 'restarting' ? (State.ExitCode ?? null) : null;
  const named = Config?.Image?.split('@')[0] ?? '';
  const image = /^(?:sha256:)?[\da-f]{12,64}$/.test(named) ? '(untagged)' : named;
  const maxRetries = (RestartPolicy?.Name === 'on-failure' && RestartPolicy.MaximumRetryCount) || 0;
  return {
    ...identity,
    info: {
      name: identity.name,
      image,
      state,
      health: (!isStopped && State.Health?.Status) || null,
      restarts: RestartCount,
      // Docker's flag stays set after any OOM kill in the run, also of a child process that the container outlived.
      oomKilled: State.OOMKilled === true && exitCode === 137,
      exitCode,
      startedAt: toTime(State.StartedAt),
      finishedAt: toTime(State.FinishedAt),
    },
    projectFolder: Config?.Labels?.['com.docker.compose.project.working_dir'],
    createdAt: toTime(Created) ?? 0,
    version: `${image} ${Image.replace('sha256:', '').slice(0, 12)}`.trim(),
    autoRemoves: HostConfig.AutoRemove === true,
    hasGivenUp: isStopped && maxRetries > 0 && RestartCount >= maxRetries,
    memoryLimit: HostConfig.Memory || undefined,
    cpuLimit: NanoCpus ? NanoCpus / 1e9 : CpuQuota > 0 ? CpuQuota / (CpuPeriod || 100_000) : undefined,
    logFileBytes: logFileBytesOf(HostConfig.LogConfig ?? {}),
  };
}

function logFileBytesOf({ Type = 'json-file', Config }: { Type?: string; Config?: Labels | null }): number | undefined {
  const files = Number(Config?.['max-file'] ?? (Type === 'json-file' ? 1 : 5));
  if (Type === 'journald' || files <= 1) return undefined;
  return parseSize(Config?.['max-size'] ?? '') ?? DEFAULT_LOG_FILE_BYTES;
}

/** Docker mounts /etc/hostname from the container's folder, or with `network_mode: service:app` from the app's. */
function findOwnId(listed: Listed[]): string | undefined {
  const mounts = existsSync(MOUNTS) ? readFileSync(MOUNTS, 'utf8') : '';
  const id = /\/([\da-f]{64})\/hostname \/etc\/hostname /.exec(mounts)?.[1];
  const isOurs = ({ Command, HostConfig }: Listed): boolean =>
    HostConfig?.NetworkMode === `container:${id}` && Command?.includes('server-doctor-forwarder') === true;
  return listed.find(isOurs)?.Id ?? id;
}

/** Docker writes "never" as the year 1. */
function toTime(text: string = ''): number | null {
  const time = Date.parse(text);
  return time > 0 ? time : null;
}
