import { errorMessage } from '../../common/errors.js';
import { plural } from '../../common/format.js';
import type { ForwarderConfig } from '../config/config.js';
import { describeUnmatched, findSource, isRunning, listContainers } from '../containers/container.js';
import { describeRefusal } from '../containers/container-log.js';
import { DockerClient } from '../containers/docker-client.js';
import { surveyJournal } from '../journal/journalctl.js';
import { type Finding, findingsOn } from './finding.js';

const MAX_NAMES = 10;
const REQUEST_MS = 5000;

/** Tries each route that the forwarder uses, since a socket proxy may allow only some. */
export async function checkDocker({ dockerSocket, containers: sources }: ForwarderConfig): Promise<Finding[]> {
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
      const names = matched.slice(0, MAX_NAMES).map(({ name }) => name);
      const listed = `${names.join(', ')}${matched.length > names.length ? ` and ${matched.length - names.length} more` : ''}`;
      findings.push(
        matched.length > 0 ? logs.ok(`${label}: ${listed}`) : logs.fail(`${label}: ${describeUnmatched(others)}`),
      );
      for (const { id, name } of matched.filter(isRunning)) {
        await tryRoute(`/containers/${id}/logs?stdout=1&tail=0`).catch((error: unknown) =>
          findings.push(logs.fail(`container ${name}: ${describeRefusal(error)}`)),
        );
      }
    }
    return findings;
  } catch (error) {
    return [docker.fail(`${dockerSocket}: ${errorMessage(error)}`)];
  }
}

export function checkJournals({ journals }: ForwarderConfig): Promise<Finding[]> {
  const { ok, fail } = findingsOn('logs');
  return Promise.all(
    journals.map(async (source) => {
      const problem = await surveyJournal(source).then(({ problem }) => problem?.message, errorMessage);
      return (problem ? fail : ok)(
        `journal: ${source.journal}: ${problem ?? 'the journal is readable, and has its entries'}`,
      );
    }),
  );
}
