import { statSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { withDeadline } from '../../common/deadline.js';
import { errorCode, errorMessage } from '../../common/errors.js';
import { describeNetworkError } from '../../common/network-error.js';
import { parseJson } from '../../common/parse-json.js';
import { readBeginning } from '../../common/read-beginning.js';
import { httpRequest } from '../http-request.js';

export const NOT_DOCKER = "the reply is not the Docker Engine's; correct docker.socket";
const TIMEOUT_MS = 5000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** Its message names the cause and the fix. */
export class DockerError extends Error {
  /** Absent when there was no reply. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** Whether the engine said that the container is removed, or being removed. */
export function isGone(error: unknown): boolean {
  return error instanceof DockerError && (error.status === 404 || error.status === 409);
}

/** The Engine API, on its socket or through a socket proxy. Paths carry no version, since no one version suits all engines. */
export class DockerClient {
  readonly address: string;
  readonly #origin: URL;
  readonly #socketPath: string | undefined;

  /** `address` is a socket's path, or `tcp://host:port`. */
  constructor(address: string) {
    this.address = address;
    const isTcp = address.startsWith('tcp://');
    this.#origin = new URL(isTcp ? address.replace('tcp:', 'http:') : 'http://localhost');
    this.#socketPath = isTcp ? undefined : address;
  }

  /** Resolves once a reply of 2xx or 304 begins. It has no deadline, so that it can be a stream. */
  async request(method: 'GET' | 'POST', path: string, signal?: AbortSignal): Promise<IncomingMessage> {
    const options = { socketPath: this.#socketPath, method, path, signal, agent: false };
    const response = await httpRequest(this.#origin, options).catch((error: unknown) => {
      throw new DockerError(this.#describeFailure(error));
    });
    const { statusCode: status = 0 } = response;
    if (status < 300 || status === 304) return response;
    const said = parseJson<{ message?: string }>(await readBeginning(response, 1024))?.message;
    const route = `${method} ${path.replace(/\?.*/, '').replace(/[\da-f]{64}/, 'ID')}`;
    const cause = status === 403 || status === 405 || !said ? `; allow ${route} in the socket proxy` : `: ${said}`;
    throw new DockerError(`Docker answered HTTP ${status}${cause}`, status);
  }

  async getJson<Shape>(path: string, signal?: AbortSignal): Promise<Shape> {
    const text = await withDeadline(TIMEOUT_MS, signal, async (attempt) =>
      readBeginning(await this.request('GET', path, attempt), MAX_REPLY_BYTES),
    ).catch((error: unknown) => {
      if (error instanceof DockerError) throw error;
      const isLate = errorCode(error) === 'ETIMEDOUT';
      throw new DockerError(isLate ? `Docker did not answer within ${TIMEOUT_MS / 1000} s` : errorMessage(error));
    });
    const reply = parseJson<Shape>(text);
    if (typeof reply !== 'object') throw new DockerError(NOT_DOCKER);
    return reply;
  }

  #describeFailure(error: unknown): string {
    switch (errorCode(error)) {
      case 'ENOENT':
        return 'there is no such socket; correct docker.socket, and in a container mount it';
      case 'EACCES':
        return `permission denied; add this user to the socket's group${this.#describeGroup()}: group_add in compose, SupplementaryGroups in a unit`;
      case 'ECONNREFUSED':
        return 'nothing answers there; start Docker, or correct docker.socket';
      default:
        return describeNetworkError(error);
    }
  }

  #describeGroup(): string {
    try {
      return `, whose id is ${statSync(this.address).gid}`;
    } catch {
      // Its folder is closed too.
      return '';
    }
  }
}
