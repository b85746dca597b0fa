import type { VNode } from 'preact';
import type { ForwarderState } from '../../backend/diagnosis/types.js';
import { formatAgo, formatBytes, formatCount, formatDuration, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import { formatTime } from '../time.js';
import { Badge, PresentBadge } from '../ui/badges.js';
import { Card, Facts } from '../ui/card.js';

interface ForwarderProps {
  forwarder: ForwarderState;
  isPast: boolean;
  now: number;
}

export function Forwarder({ forwarder, isPast, now }: ForwarderProps): VNode {
  const { lastContactAt, silent, clockSkewMs, heartbeat } = forwarder;
  const facts = {
    'Last contact': lastContactAt === null ? 'never' : formatAgo(lastContactAt, now),
    ...(heartbeat && {
      'Lag (unread log)': formatBytes(heartbeat.lagBytes),
      'Waiting in spool': formatBytes(heartbeat.spoolBytes),
      Losses: formatCount(sum(heartbeat.losses.map(({ count }) => count))),
      'Files followed': formatCount(heartbeat.files),
      Version: heartbeat.version,
    }),
    ...(clockSkewMs !== 0 && {
      Clock: `${formatDuration(Math.abs(clockSkewMs))} ${clockSkewMs > 0 ? 'ahead' : 'behind'}`,
    }),
  };
  const state = silent ? <Badge tone="down">Silent</Badge> : <Badge tone="healthy">Connected</Badge>;
  return (
    <Card title="Forwarder" aside={isPast ? <PresentBadge /> : state}>
      <div class="card-body">
        <Facts facts={facts} />
        {!heartbeat && <p class="muted">No heartbeat has arrived, so lag and losses are unknown.</p>}
      </div>
      <div class="rows">
        {heartbeat?.losses.map(({ reason, count, bytes, lastAt }) => (
          <p key={reason} class="item">
            <span>
              <Badge tone="down">Lost</Badge> {reason}
            </span>
            <span class="muted">
              {plural(count, 'time')}
              {bytes > 0 && `, ${formatBytes(bytes)}`}, last at {formatTime(lastAt)}
            </span>
          </p>
        ))}
        {heartbeat?.problems.map(({ kind, source, message }) => (
          <p key={kind + source} class="item">
            <span>
              <Badge tone="degraded">Problem</Badge> <code>{source}</code>
            </span>
            <span class="muted">{message}</span>
          </p>
        ))}
      </div>
    </Card>
  );
}
