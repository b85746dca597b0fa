import type { TimeRange } from '../../../common/time.js';
import { readContacts } from '../../store/evidence/forwarder.js';
import { CONTACT_BREAK_MS } from '../../store/ingest/arrival.js';
import type { Detector } from '../detector.js';
import type { Detection } from '../incident.js';
import { RULES } from '../rules.js';

const { slowestSenderMs } = RULES.silent;

/** Finds the gaps between the times at which the forwarder was heard, or took a sample that arrived later. */
export const silence: Detector<TimeRange[]> = {
  kinds: ['silent'],
  topics: ['contact'],
  isContext: true,

  async read(store, { server, since, until }) {
    const present = { since: server.contactSince ?? until, until: server.lastContactAt ?? until };
    if (present.since <= since) return [present];
    const earlier = await readContacts(store, server.id, { since: since - 3 * slowestSenderMs, until });
    return present.since <= until ? [...earlier, present] : earlier;
  },

  detect(spans, { thresholds, until }) {
    const limitMs = thresholds.silenceSeconds * 1000;
    const gaps: TimeRange[] = [];
    let heardUntil: number | undefined;
    for (const span of spans.toSorted((a, b) => a.since - b.since)) {
      if (heardUntil !== undefined && span.since - heardUntil > CONTACT_BREAK_MS) {
        gaps.push({ since: heardUntil, until: span.since });
      }
      heardUntil = Math.max(heardUntil ?? 0, span.until);
    }
    const ended = gaps.filter((gap, index) => gap.until - gap.since > limitMs && !isRhythm(gaps, index));
    return [
      ...ended.map((gap) => toIncident(gap.since, gap.until)),
      ...(heardUntil !== undefined && until - heardUntil > limitMs ? [toIncident(heardUntil, null)] : []),
    ];
  },
};

/** Three gaps of about one length, with next to nothing between them, are just how often this sender reports. */
function isRhythm(gaps: TimeRange[], index: number): boolean {
  const follows = (at: number): boolean => {
    const [before, after] = [gaps[at - 1], gaps[at]];
    if (!before || !after || after.since - before.until > CONTACT_BREAK_MS) return false;
    const lengths = [before.until - before.since, after.until - after.since];
    return Math.max(...lengths) <= Math.min(2 * Math.min(...lengths), slowestSenderMs + CONTACT_BREAK_MS);
  };
  return [index - 1, index, index + 1].some((at) => follows(at) && follows(at + 1));
}

function toIncident(start: number, end: number | null): Detection {
  return {
    kind: 'silent',
    subject: '',
    source: null,
    severity: 'critical',
    role: 'unseen',
    start,
    end,
    lastAt: start,
    summary:
      end === null
        ? "The forwarder is silent, so the app's state is unseen: it, its machine or the network is down"
        : 'The forwarder was silent, so this time went unseen',
    evidence: [],
    recovery: 'The forwarder is reporting again',
    dueAt: Infinity,
  };
}
