import { groupBy } from '../../../common/group-by.js';
import { MINUTE_MS } from '../../../common/time.js';
import type { LifecycleRow } from '../../store/evidence/logs.js';
import { times } from '../wording.js';
import { type Clue, Standing } from './clue.js';

/** An app's workers and layers each announce one and the same start. */
const ONE_START_MS = 15_000;

/** Three starts within this are a loop. */
const LOOP_WINDOW_MS = 15 * MINUTE_MS;

interface Circumstances {
  /** A start before this is the first that was seen, and no restart. */
  watchedSince: number;
  /** Whether the app has probes and they never failed, as when only its workers are recycled. */
  keptAnswering: boolean;
}

export function restartClues(lifecycle: LifecycleRow[], circumstances: Circumstances): Clue[] {
  return [...groupBy(lifecycle, ({ subject }) => subject)].flatMap(([subject, marks]) => [
    ...oomKillClues(
      subject,
      marks.filter(({ kind }) => kind === 'oom-kill'),
    ),
    ...startClues(subject, marks, circumstances),
  ]);
}

function oomKillClues(container: string, kills: LifecycleRow[]): Clue[] {
  const [first] = kills;
  const last = kills.at(-1);
  if (!first || !last) return [];
  const victim = container ? 'A container' : 'A process';
  return [
    {
      kind: 'restart',
      severity: 'critical',
      standing: Standing.exhausted,
      at: first.at,
      endedAt: last.at,
      summary: `${victim} was killed for running out of memory (OOM kill)${kills.length > 1 ? `, ${times(kills.length)}` : ''}`,
      evidence: [describeMark(last)],
      timeline: kills.slice(0, 2).map(({ at }) => ({ at, summary: `${victim} is OOM-killed` })),
      keywords: 'OOM kill out of memory 메모리',
    },
  ];
}

function startClues(container: string, marks: LifecycleRow[], { watchedSince, keptAnswering }: Circumstances): Clue[] {
  const starts: (LifecycleRow & { clean: boolean })[] = [];
  let clean = false;
  for (const mark of marks) {
    const isRepeat = mark.at - (starts.at(-1)?.at ?? -Infinity) < ONE_START_MS;
    if (mark.kind === 'start' && !isRepeat && mark.at > watchedSince) starts.push({ ...mark, clean });
    clean = mark.kind === 'stop' && !container;
  }
  const [first] = starts;
  const last = starts.at(-1);
  if (!first || !last) return [];

  const abrupt = starts.filter(({ clean }) => !clean);
  const isLoop =
    (container || !keptAnswering) &&
    abrupt.some(({ at }, index) => at - (abrupt[index - 2]?.at ?? -Infinity) <= LOOP_WINDOW_MS);
  const who = container ? 'A container' : 'The app';
  const verb = container && starts.length === 1 ? 'started' : 'restarted';
  const how = container ? '' : abrupt.length === 0 ? ' after a clean shutdown' : ', with no shutdown logged before';
  return [
    {
      kind: 'restart',
      severity: isLoop ? 'warning' : 'info',
      standing: Standing.outage,
      at: first.at,
      endedAt: last.at,
      summary: `${who} ${verb}${starts.length > 1 ? ` ${times(starts.length)}` : ''}${how}`,
      evidence: [describeMark(last)],
      timeline: [...new Set([first, last])].map(({ at }) => ({ at, summary: `${who} starts` })),
      keywords: 'restart crash loop 재시작',
    },
  ];
}

/** Untrusted. */
function describeMark({ subject, detail }: LifecycleRow): string {
  return subject ? `container: ${subject} (${detail})` : detail;
}
