import { plural } from '../../../common/format.js';
import type { ContainerInfo } from '../../../protocol/wire.js';
import { type Clue, Standing } from './clue.js';

/** 143 is what a process that obeys `docker stop` ends with. */
const CLEAN_EXITS = [null, 0, 143];

/** Containers that stopped before `since` are old business, and OOM kills are told with the restarts. */
export function containerClues(containers: ContainerInfo[], since: number): Clue[] {
  return containers.flatMap(({ name, image, state, health, restarts, exitCode, oomKilled, finishedAt }): Clue[] => {
    const hasCrashed =
      ['exited', 'dead'].includes(state) && !oomKilled && !CLEAN_EXITS.includes(exitCode) && (finishedAt ?? 0) >= since;
    const summary =
      (state === 'restarting' && `A container keeps restarting (${plural(restarts, 'restart')} so far)`) ||
      (hasCrashed && `A container exited with code ${exitCode}, and is not running`) ||
      (state === 'running' && health === 'unhealthy' && 'A container fails its own health check');
    if (!summary) return [];
    const at = hasCrashed ? finishedAt : null;
    return [
      {
        ...{ kind: 'container', severity: 'warning', standing: Standing.outage, at, endedAt: null, summary },
        evidence: [`container: ${name} (${image})`],
        timeline: at === null ? [] : [{ at, summary: `A container exits with code ${exitCode}` }],
        keywords: `container restart 컨테이너 ${name}`,
      },
    ];
  });
}
