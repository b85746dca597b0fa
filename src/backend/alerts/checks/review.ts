import type { Kysely } from 'kysely';
import { formatDuration } from '../../../common/format.js';
import { type Gauge, LATE_MS, readSpellStart } from '../../store/alerts/readings.js';
import type { AlertSettings } from '../../store/alerts/settings.js';
import type { Watched } from '../../store/alerts/states.js';
import type { Database } from '../../store/schema.js';
import {
  type AlertState,
  type Change,
  conditionKey,
  isFlapping,
  isOpen,
  observeTrouble,
  STEADY_MS,
} from '../conditions.js';
import type { Notice } from '../notice.js';
import type { AlertThresholds } from '../thresholds.js';

/** One look at one server. A check updates `state` and returns what there is to tell. */
export interface Review extends AlertSettings {
  db: Kysely<Database>;
  server: Watched;
  state: AlertState;
  now: number;
}

export type Wording = Pick<Notice, 'headline' | 'detail' | 'evidence' | 'group'>;

export function toNotice(key: string, { phase, condition }: Change, wording: Wording): Notice {
  const flapping =
    phase === 'start' && isFlapping(condition)
      ? `\nIt keeps coming back, so its recovery will be told once it has been fine for ${formatDuration(STEADY_MS)}.`
      : '';
  return { key, kind: condition.kind, phase, since: condition.since, ...wording, detail: wording.detail + flapping };
}

/** A gauge is in trouble after `readings` in a row that are `above` its limit. */
export function limitOf(gauge: Gauge, thresholds: AlertThresholds): { above: number; readings: number } {
  if (gauge === 'health') return { above: 0, readings: thresholds.healthFailures };
  return { above: thresholds[`${gauge}Percent`], readings: gauge === 'disk' ? 1 : thresholds.samples };
}

/** Records that a gauge has been high since the reading at `at`, if not longer. */
export async function observeHigh(
  review: Review,
  gauge: Gauge,
  subject: string,
  at: number,
): Promise<Change | undefined> {
  const { db, server, state, thresholds, now } = review;
  const key = conditionKey(gauge, subject);
  const { above } = limitOf(gauge, thresholds);
  const since = isOpen(state.conditions[key])
    ? at
    : await readSpellStart(db, gauge, { serverId: server.id, subject, above, at });
  return observeTrouble(state, key, { kind: gauge, since }, now);
}

/** Whether readings, newest first, tell of the present. Those of a slow clock look old, but arrive at their own pace. */
export function areCurrent(readings: { at: number; receivedAt: number }[], now: number): boolean {
  const [newest, oldest] = [readings[0], readings.at(-1)];
  if (!newest || !oldest || now - newest.receivedAt > LATE_MS) return false;
  const keepPace = newest.at > oldest.at && newest.receivedAt - oldest.receivedAt > (newest.at - oldest.at) / 2;
  return newest.receivedAt - newest.at <= LATE_MS || keepPace;
}
