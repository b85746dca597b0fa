import { formatDuration } from '../../../common/format.js';
import { HOUR_MS } from '../../../common/time.js';
import type { Evidence } from '../evidence.js';
import { isAlarming } from '../group-ranking.js';
import { isFatal } from '../group-signs.js';
import { LEARNING_MS, ONGOING_MS } from '../thresholds.js';
import type { ErrorGroup, Severity } from '../types.js';
import { describeTrend, groupEvidence, times } from '../wording.js';
import { type Clue, Standing } from './clue.js';

const MAX_FINDINGS = 8;

/** `isFailing` is whether health checks or restarts show trouble. The groups are already in order. */
export function errorClues(evidence: Evidence, isFailing: boolean): Clue[] {
  const { groups, logs, range, forwarder } = evidence;
  // While the forwarder is silent, no error can be said to have stopped.
  const seenUntil = Math.min(range.until, forwarder.lastContactAt ?? Infinity);
  return groups
    .flatMap((group): Clue[] => {
      if (group.muted) return [];
      if (isAlarming(group)) return [toClue(group, isFatal(group) ? 'critical' : 'warning', seenUntil)];
      if (swampsLog(group, evidence)) {
        const share = `${Math.round((100 * group.count) / logs.total)}% of all log events`;
        const summary = `One error makes up ${share}, ${times(group.count)}, with no baseline yet`;
        return [{ ...toClue(group, 'warning', seenUntil), summary }];
      }
      const isUnexplained = group.level === 'ERROR' && group.trend !== 'steady';
      // Nothing shows yet that it is harmless, and no data is no reason to say healthy.
      const isUnproven = (group.rootCause !== null || group.count >= 3) && evidence.historyMs < LEARNING_MS;
      if (isUnexplained && (isFailing || isUnproven)) return [toClue(group, 'warning', seenUntil)];
      return isUnexplained || group.onset !== null ? [toClue(group, 'info', seenUntil)] : [];
    })
    .slice(0, MAX_FINDINGS);
}

/** For an app that was already failing when its forwarder was installed, and so has no better past to compare with. */
function swampsLog({ level, count, perMinute }: ErrorGroup, { logs, historyMs }: Evidence): boolean {
  if (level !== 'ERROR' || count < Math.max(10, logs.errors / 10) || perMinute < 5) return false;
  if (historyMs < LEARNING_MS) return logs.errors >= logs.total / 2;
  const hasOtherLines = logs.total > logs.errors + logs.warnings;
  return historyMs < HOUR_MS && hasOtherLines && logs.errors >= 0.8 * logs.total;
}

const BEGINNINGS = {
  new: 'first seen',
  unrated: 'first seen',
  steady: 'first seen',
  returned: 'back',
  spiking: 'spikes',
};

function toClue(group: ErrorGroup, severity: Severity, until: number): Clue {
  const { id: groupId, level, trend, onset, firstSeen, activeUntil, count } = group;
  const at = onset ?? firstSeen;
  const hasEnded = until - activeUntil >= ONGOING_MS;
  const noun = level === 'ERROR' ? 'Error' : 'Warning';
  const calm = `${trend === 'spiking' ? 'back to usual' : 'none'} for ${formatDuration(until - activeUntil)}`;
  return {
    kind: 'errors',
    severity,
    standing: level === 'ERROR' ? Standing.errors : Standing.outage,
    at,
    endedAt: hasEnded ? activeUntil : null,
    summary: describeTrend(group) + (hasEnded && count > 1 ? `; ${calm}` : ''),
    evidence: groupEvidence(group),
    groupId,
    timeline: [{ at, groupId, summary: `${noun} ${BEGINNINGS[trend]}` }],
    keywords: `${group.rootCause ?? ''} ${group.title}`,
  };
}
