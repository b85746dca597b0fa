import { plural } from '../../../common/format.js';
import { HOUR_MS } from '../../../common/time.js';
import { describeSkew } from '../../diagnosis/clock-gaps.js';
import { groupEvidence } from '../../diagnosis/wording.js';
import type { LateGroup } from '../../store/alerts/groups.js';
import { conditionKey } from '../conditions.js';
import { time } from '../markdown.js';
import type { Notice } from '../notice.js';
import type { Review } from './review.js';

/**
 * For an error that only looks like backlog, because its log is `zoneMs` behind. Its time is corrected as the diagnosis
 * corrects it, so that the link finds it.
 */
export function tellMisdated({ state, now }: Review, group: LateGroup, zoneMs: number): Notice[] {
  const key = conditionKey('group', group.fingerprint);
  if (now - (state.conditions[key]?.toldAt ?? 0) < HOUR_MS) return [];
  const kind = group.count === group.late ? 'new' : 'spike';
  const since = group.lateFrom + zoneMs;
  // Closed at once: none of its events counts as recent, so an open one would seem to recover.
  state.conditions[key] = { kind, since, toldAt: now, recoveredAt: now, repeats: 0, relapses: 0 };
  const detail =
    `${plural(group.late, 'time')} since ${time(since, now)}. Its log's times are ${describeSkew(-zoneMs)} their arrival, ` +
    'so its end will not be told. Set `timezone` for that log in forwarder.yml.';
  const headline = kind === 'new' ? 'has a new error' : 'has a spike of a known error';
  return [
    { key, kind, phase: 'start', headline, detail, evidence: groupEvidence(group), since, group: group.fingerprint },
  ];
}
