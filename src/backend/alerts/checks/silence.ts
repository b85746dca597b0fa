import { formatDuration } from '../../../common/format.js';
import type { Watched } from '../../store/alerts/states.js';
import { durationOf, isOpen, observeCalm, observeTrouble } from '../conditions.js';
import { time } from '../markdown.js';
import type { Notice } from '../notice.js';
import { type Review, toNotice } from './review.js';

const KEY = 'silence';

/** Zero until a forwarder has really run: `check` makes contact too, but sends no data. */
export function lastHeardAt({ lastLogAt, lastMetricAt, lastHealthAt, heartbeatAt }: Watched): number {
  return Math.max(lastLogAt ?? 0, lastMetricAt ?? 0, lastHealthAt ?? 0, heartbeatAt ?? 0);
}

/** Only the time since `listeningSince` counts: while the backend was away, no forwarder could be heard. */
export function checkSilence({ server, state, thresholds, now }: Review, listeningSince: number): Notice[] {
  const heardAt = lastHeardAt(server);
  const limitMs = thresholds.silenceSeconds * 1000;
  const known = state.conditions[KEY];
  if (heardAt > 0 && now - Math.max(heardAt, listeningSince) >= limitMs) {
    const change = observeTrouble(state, KEY, { kind: 'silence', since: heardAt }, now);
    if (!change) return [];
    const headline =
      change.phase === 'start' ? 'has gone silent' : `is still silent, for ${formatDuration(now - heardAt)} now`;
    const detail =
      `Nothing has come from its forwarder since ${time(heardAt, now)}, so the app's state is unknown. ` +
      'The machine, its network or the forwarder may be down. On the machine, run `server-doctor-forwarder status`.';
    return [toNotice(KEY, change, { headline, detail })];
  }
  const change = isOpen(known) && heardAt > known.since && now - heardAt < limitMs && observeCalm(state, KEY, now);
  if (!change) return [];
  const detail = `It was silent for ${formatDuration(durationOf(known, now))}, from ${time(known.since, now)}.`;
  return [toNotice(KEY, change, { headline: 'is reporting again', detail })];
}
