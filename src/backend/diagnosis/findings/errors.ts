import { formatDuration } from '../../../common/format.js';
import { isAlarming } from '../group-ranking.js';
import { isFatal } from '../group-signs.js';
import { LEARNING_MS, ONGOING_MS } from '../thresholds.js';
import type { Diagnosis, ErrorGroup, Severity, TimeRange } from '../types.js';
import { describeTrend, groupEvidence } from '../wording.js';
import { type Clue, Standing } from './clue.js';

const MAX_FINDINGS = 8;

interface Circumstances {
  range: TimeRange;
  logs: Diagnosis['logs'];
  /** How long the server's logs had been watched by the end of the range. */
  historyMs: number;
  /** Whether its health checks or restarts show trouble. */
  isFailing: boolean;
}

/** `groups` are already in order. */
export function errorClues(groups: ErrorGroup[], { range, logs, historyMs, isFailing }: Circumstances): Clue[] {
  const { since, until } = range;
  // With no past to compare with, a log that is mostly errors is no background. A log of errors alone always is mostly so.
  const hasOtherLines = logs.total > logs.errors + logs.warnings;
  const isSwamped =
    logs.errors >= Math.max(10, logs.total / 2) && historyMs < (hasOtherLines ? until - since : LEARNING_MS);

  return groups
    .flatMap((group): Clue[] => {
      if (group.muted) return [];
      if (isAlarming(group, until)) return [toClue(group, isFatal(group) ? 'critical' : 'warning', until)];
      if (group.level === 'ERROR' && isSwamped && group.count >= logs.errors / 10) {
        const share = Math.round((100 * group.count) / logs.total);
        const summary = `Error with no baseline yet, in ${share}% of all ${logs.total} log events`;
        return [{ ...toClue(group, 'warning', until), summary }];
      }
      const isUnexplained = group.level === 'ERROR' && group.trend !== 'steady';
      if (isUnexplained && isFailing) return [toClue(group, 'warning', until)];
      return isUnexplained || group.onset !== null ? [toClue(group, 'info', until)] : [];
    })
    .slice(0, MAX_FINDINGS);
}

const BEGINNINGS = {
  new: 'first seen',
  unrated: 'first seen',
  steady: 'first seen',
  returned: 'back',
  spiking: 'spikes',
};

function toClue(group: ErrorGroup, severity: Severity, until: number): Clue {
  const { id: groupId, level, trend, onset, firstSeen, lastSeen, count } = group;
  const at = onset ?? firstSeen;
  const hasEnded = until - lastSeen >= ONGOING_MS;
  const noun = level === 'ERROR' ? 'Error' : 'Warning';
  // Those that are never a background are not called one.
  const summary = describeTrend(group).replace(/^Background/, 'Persistent');
  return {
    kind: 'errors',
    severity,
    standing: level === 'ERROR' ? Standing.errors : Standing.outage,
    at,
    endedAt: hasEnded ? lastSeen : null,
    summary: hasEnded && count > 1 ? `${summary}; none for ${formatDuration(until - lastSeen)}` : summary,
    evidence: groupEvidence(group),
    groupId,
    timeline: [{ at, groupId, summary: `${noun} ${BEGINNINGS[trend]}` }],
    keywords: `${group.rootCause ?? ''} ${group.title}`,
  };
}
