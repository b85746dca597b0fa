import type { VNode } from 'preact';
import type { ServerCharts } from '../../backend/dashboard/types.js';
import type { Diagnosis, ProbeState } from '../../backend/diagnosis/types.js';
import { formatAgo, formatDuration } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import { describeUptime, HealthStrip } from '../charts/sparks.js';
import { formatTime } from '../time.js';
import { Badge } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Empty } from '../ui/states.js';

function ProbeBadge({ probe: { status, stale, starting } }: { probe: ProbeState }): VNode {
  if (stale) return <Badge tone="unknown">Stale, was {status}</Badge>;
  if (status === 'UP') return <Badge tone="healthy">UP</Badge>;
  return starting ? <Badge tone="degraded">Starting</Badge> : <Badge tone="down">{status}</Badge>;
}

interface ProbesProps {
  diagnosis: Diagnosis;
  history: ServerCharts['probes'];
  now: number;
}

/** In a long range, a stretch with no checks can be too short to show in the series. */
function unseenMsOf(probeName: string, { findings, earlier, range }: Diagnosis): number {
  return sum(
    [...findings, ...earlier]
      .filter(({ kind, subject }) => kind === 'silent' || (kind === 'probe-stale' && subject === probeName))
      .map(({ start, end }) => Math.min(end ?? Infinity, range.until) - Math.max(start, range.since)),
  );
}

export function Probes({ diagnosis, history, now }: ProbesProps): VNode {
  const { probes, hasProbe, isPast, range } = diagnosis;
  const asOf = isPast && <span class="muted">As of {formatTime(range.until, false)}</span>;
  return (
    <Card title="Health checks" aside={asOf}>
      <div class="rows">
        {probes.length === 0 && hasProbe && <Empty icon="unknown" title="No checks in the last hour of this range" />}
        {!hasProbe && (
          <Empty icon="unknown" title="No health checks">
            <p>
              Add a URL under <code>health</code> in forwarder.yml.
            </p>
          </Empty>
        )}
        {probes.map((probe) => {
          const up = history.find(({ name }) => name === probe.name)?.up;
          return (
            <div key={probe.name} class="item">
              <p class="row spread">
                <span class="row">
                  <b>{probe.name || 'health'}</b>
                  <ProbeBadge probe={probe} />
                </span>
                <span class="muted">
                  {up && `${describeUptime(up, unseenMsOf(probe.name, diagnosis))} · `}
                  {formatDuration(probe.latencyMs)} ·{' '}
                  {isPast ? formatTime(probe.checkedAt) : formatAgo(probe.checkedAt, now)}
                </span>
              </p>
              {up && <HealthStrip series={up} />}
              {probe.status !== 'UP' && <code class="muted">{probe.message}</code>}
            </div>
          );
        })}
      </div>
    </Card>
  );
}
