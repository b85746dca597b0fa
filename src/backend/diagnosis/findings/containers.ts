import { plural } from '../../../common/format.js';
import type { ContainerInfo } from '../../../protocol/wire.js';
import { type Clue, Standing } from './clue.js';

/** 143 is what a process that obeys `docker stop` ends with. */
const CLEAN_EXITS = [null, 0, 143];

/** Containers that stopped before `since` are old business, and OOM kills are told with the restarts. */
export function containerClues(containers: ContainerInfo[], since: number): Clue[] {
  return containers.flatMap(({ name, image, state, health, restarts, exitCode, oomKilled, finishedAt }): Clue[] => {
    const hasExited = ['exited', 'dead'].includes(state) && !oomKilled && (finishedAt ?? 0) >= since;
    const summary =
      (state === 'restarting' && `A container keeps restarting (${plural(restarts, 'restart')} so far)`) ||
      (hasExited && `A container exited with code ${exitCode}, and is not running`) ||
      (state === 'running' && health === 'unhealthy' && 'A container fails its own health check');
    if (!summary) return [];
    const at = hasExited ? finishedAt : null;
    return [
      {
        ...{ kind: 'container', standing: Standing.outage, at, endedAt: null, summary },
        severity: hasExited && CLEAN_EXITS.includes(exitCode) ? 'info' : 'warning',
        evidence: [`container: ${name} (${image})`],
        timeline: at === null ? [] : [{ at, summary: `A container exits with code ${exitCode}` }],
        keywords: `container restart 컨테이너 ${name}`,
      },
    ];
  });
}
