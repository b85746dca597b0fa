import { z } from 'zod';
import { plural } from '../../../common/format.js';
import type { ContainerInfo } from '../../../protocol/wire.js';
import { renderRecentActions } from '../../actions/tool.js';
import { requireServer } from '../../http/known-server.js';
import { containersOf, heartbeatOf } from '../../store/servers.js';
import { readCaveats } from '../text/caveats.js';
import { oneLine, UNTRUSTED_NOTICE, untrusted, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { shortTime, timeAndAge } from '../text/times.js';
import { serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const listContainers: Tool = defineTool({
  name: 'list_containers',
  title: 'List containers',
  description:
    "Lists the Docker containers on a server's machine: name, image, state, health, restarts and OOM kills. " +
    'Use it to see whether a dependency such as the database has stopped or keeps restarting. ' +
    'It also gives the outcome of what control_container proposed.',
  input: { serverName, status: z.enum(['running', 'stopped', 'all']).optional().describe('Default: all') },
  async answer({ serverName: name, status = 'all' }, { context, now }) {
    const server = await requireServer(context, name);
    const report = containersOf(server, now);
    const head = lines(`# Containers of ${name}`, await readCaveats(context, server));
    const actions = await renderRecentActions(context, server, now);
    if (!report) {
      const problem = heartbeatOf(server)?.problems.find(({ kind }) => kind === 'containers');
      const off = 'No containers are reported. That is off until forwarder.yml names a Docker socket (docker.socket).';
      return paragraphs(
        head,
        problem ? withEvidence('The forwarder cannot list containers:', [problem.message], 500) : off,
        actions,
      );
    }
    const matching = report.containers
      .filter(({ state }) => status === 'all' || (state === 'running') === (status === 'running'))
      .sort((a, b) => +isFine(a) - +isFine(b));
    const shown = takeWithin(
      matching.map((container) => renderContainer(container, now)),
      LIST_BUDGET - 500 - actions.length,
    );
    const kind = status === 'all' ? 'container' : `${status} container`;
    return paragraphs(
      head,
      `${plural(matching.length, kind)} as of ${timeAndAge(report.reportedAt, now)}${report.stale ? ', which is stale' : ''}.`,
      shown.length > 0 && untrusted(lines(...shown)),
      shown.length < matching.length && `${matching.length - shown.length} more cut for size. Narrow it with status.`,
      actions,
      (shown.length > 0 || actions) && UNTRUSTED_NOTICE,
    );
  },
});

function isFine({ state, health, restarts, oomKilled }: ContainerInfo): boolean {
  return state === 'running' && health !== 'unhealthy' && restarts === 0 && !oomKilled;
}

function renderContainer(container: ContainerInfo, now: number): string {
  const { name, image, state, health, restarts, oomKilled, exitCode, startedAt, finishedAt } = container;
  const since = state === 'running' ? startedAt : finishedAt;
  const facts = [
    since ? `${state} since ${shortTime(since, now)}` : state,
    state !== 'running' && exitCode !== null && `exit code ${exitCode}`,
    health,
    plural(restarts, 'restart'),
    oomKilled && 'OOM killed',
    container.actions === 'allowed' && 'actions allowed',
  ];
  return oneLine(`${oneLine(name, 100)} (${oneLine(image, 150)}): ${facts.filter(Boolean).join(', ')}`, 400);
}
