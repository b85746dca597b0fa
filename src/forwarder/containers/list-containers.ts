import { errorCode } from '../../common/errors.js';
import { describeNetworkError } from '../../common/network-error.js';
import { parseJson } from '../../common/parse-json.js';
import type { ContainerInfo } from '../../protocol/wire.js';
import { localGet } from '../local-get.js';

/** The fields that we read of the Engine API's answer to an inspection. */
interface Inspection {
  Name?: string;
  RestartCount?: number;
  Config?: { Image?: string };
  State?: {
    Status?: string;
    Health?: { Status?: string };
    OOMKilled?: boolean;
    ExitCode?: number;
    StartedAt?: string;
    FinishedAt?: string;
  };
}

const MAX_CONTAINERS = 100;
const TIMEOUT_MS = 5000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

const SOCKET_FIXES: Record<string, string> = {
  ENOENT: 'there is no such socket; correct docker.socket, and in a container mount it',
  EACCES: "permission denied; add this user to the socket's group (group_add in compose)",
  ECONNREFUSED: 'nothing answers there; start Docker, or correct docker.socket',
};

/** Sends only GETs. Rejects with the cause and the fix. */
export async function listContainers(socketPath: string, signal?: AbortSignal): Promise<ContainerInfo[]> {
  const deadline = performance.now() + TIMEOUT_MS;
  const get = async <Shape>(path: string): Promise<Shape | undefined> => {
    const timeoutMs = Math.max(deadline - performance.now(), 1);
    const options = { socketPath, timeoutMs, maxBytes: MAX_REPLY_BYTES, signal };
    const { status, body } = await localGet(new URL(path, 'http://localhost'), options).catch((error: unknown) => {
      if (errorCode(error) === 'ETIMEDOUT') throw new Error(`Docker did not answer within ${TIMEOUT_MS / 1000} s`);
      throw new Error(SOCKET_FIXES[errorCode(error) ?? ''] ?? describeNetworkError(error));
    });
    if (status !== 200 && status !== 404) throw new Error(`Docker answered HTTP ${status}; allow GET /containers`);
    return status === 200 ? parseJson<Shape>(body) : undefined;
  };

  const listed = await get<{ Id: string; State: string }[]>('/containers/json?all=true');
  if (!Array.isArray(listed)) throw new Error("the reply is not the Docker Engine's; correct docker.socket");
  // The list is newest first, so old stopped containers are the ones left out.
  const chosen = listed.toSorted((a, b) => Number(isStopped(a.State)) - Number(isStopped(b.State)));
  const containers: ContainerInfo[] = [];
  for (const { Id } of chosen.slice(0, MAX_CONTAINERS)) {
    // Absent when the container was removed in the meantime.
    const inspection = await get<Inspection>(`/containers/${encodeURIComponent(Id)}/json`);
    if (inspection) containers.push(allowedFields(inspection));
  }
  return containers;
}

/** An inspection also holds ids, addresses and the environment, so fields are picked and never spread. */
function allowedFields({ Name = '', RestartCount = 0, Config, State = {} }: Inspection): ContainerInfo {
  const state = State.Status ?? 'unknown';
  const image = Config?.Image?.split('@')[0] ?? '';
  return {
    name: Name.replace(/^\//, ''),
    image: /^(?:sha256:)?[\da-f]{12,64}$/.test(image) ? '(untagged)' : image,
    state,
    health: (!isStopped(state) && State.Health?.Status) || null,
    restarts: RestartCount,
    oomKilled: State.OOMKilled === true,
    exitCode: isStopped(state) || state === 'restarting' ? (State.ExitCode ?? null) : null,
    startedAt: toTime(State.StartedAt),
    finishedAt: toTime(State.FinishedAt),
  };
}

function isStopped(state: string): boolean {
  return state === 'exited' || state === 'dead';
}

/** Docker writes "never" as the year 1. */
function toTime(text: string = ''): number | null {
  const time = Date.parse(text);
  return time > 0 ? time : null;
}
