import { errorMessage } from '../../common/errors.js';
import { plural } from '../../common/format.js';
import { CONTAINER_ACTIONS } from '../../protocol/actions.js';
import type { ForwarderConfig } from '../config/config.js';
import {
  type Container,
  describeUnmatched,
  findSource,
  isRunning,
  listContainers,
  matchesAny,
} from '../containers/container.js';
import { describeRefusal } from '../containers/container-log.js';
import { DockerClient, isGone } from '../containers/docker-client.js';
import { inspectJournal } from '../journal/journalctl.js';
import { type CheckResult, findingsOn } from './finding.js';

const MAX_NAMES = 10;
const REQUEST_MS = 5000;

/** Tries each route that the forwarder uses, since a socket proxy may allow only some. */
export async function checkDocker(config: ForwarderConfig): Promise<CheckResult[]> {
  const { dockerSocket, containers: sources, allowActions } = config;
  if (!dockerSocket) return [];
  const docker = findingsOn('docker');
  const logs = findingsOn('logs');
  const client = new DockerClient(dockerSocket);
  const tryRoute = async (path: string): Promise<void> =>
    void (await client.request('GET', path, AbortSignal.timeout(REQUEST_MS))).destroy();
  try {
    const { containers, isOwn } = await listContainers(client);
    await tryRoute('/events');
    const running = containers.find(isRunning);
    if (running) await tryRoute(`/containers/${running.id}/stats?stream=false&one-shot=true`);
    const findings = [docker.ok(`${dockerSocket}: ${plural(containers.length, 'container')}`)];
    const others = containers.filter((container) => !isOwn(container));
    for (const source of sources) {
      const label = `container: ${source.container}`;
      const matched = others.filter((container) => findSource([source], container));
      findings.push(
        matched.length > 0
          ? logs.ok(`${label}: ${listNames(matched)}`)
          : logs.fail(`${label}: ${describeUnmatched(others)}`),
      );
      for (const { id, name } of matched.filter(isRunning)) {
        await tryRoute(`/containers/${id}/logs?stdout=1&tail=0`).catch((error: unknown) =>
          findings.push(logs.fail(`container ${name}: ${describeRefusal(error)}`)),
        );
      }
    }
    if (allowActions.length > 0) findings.push(await checkActions(client, allowActions, others));
    return findings;
  } catch (error) {
    return [docker.fail(`${dockerSocket}: ${errorMessage(error)}`)];
  }
}

async function checkActions(client: DockerClient, globs: string[], others: Container[]): Promise<CheckResult> {
  const { ok, fail } = findingsOn('docker');
  const allowed = others.filter((container) => matchesAny(globs, container));
  if (allowed.length === 0) return fail(`allowActions: ${describeUnmatched(others)}`);
  for (const action of CONTAINER_ACTIONS) {
    try {
      // No container has this id, so the engine's 404 shows that the route is open.
      const path = `/containers/${'0'.repeat(64)}/${action}`;
      (await client.request('POST', path, AbortSignal.timeout(REQUEST_MS))).destroy();
    } catch (error) {
      if (!isGone(error)) return fail(`allowActions: ${errorMessage(error)}`);
    }
  }
  return ok(`allowActions: ${listNames(allowed)}`);
}

function listNames(containers: Container[]): string {
  const names = containers.slice(0, MAX_NAMES).map(({ name }) => name);
  return `${names.join(', ')}${containers.length > names.length ? ` and ${containers.length - names.length} more` : ''}`;
}

export function checkJournals({ journals }: ForwarderConfig): Promise<CheckResult[]> {
  const { ok, fail } = findingsOn('logs');
  return Promise.all(
    journals.map(async (source) => {
      const problem = await inspectJournal(source).then(({ problem }) => problem?.message, errorMessage);
      return (problem ? fail : ok)(
        `journal: ${source.journal}: ${problem ?? 'the journal is readable, and has its entries'}`,
      );
    }),
  );
}
