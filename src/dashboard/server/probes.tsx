import type { VNode } from 'preact';
import type { ProbeState, ServerCharts } from '../../backend/diagnosis/types.js';
import { formatAgo, formatDuration } from '../../common/format.js';
import { describeUptime, HealthStrip } from '../charts/sparks.js';
import { Badge } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Empty } from '../ui/states.js';

function ProbeBadge({ probe: { status, stale, starting } }: { probe: ProbeState }): VNode {
  if (stale) return <Badge tone="unknown">Stale, was {status}</Badge>;
  if (status === 'UP') return <Badge tone="healthy">UP</Badge>;
  return starting ? <Badge tone="degraded">Starting</Badge> : <Badge tone="down">{status}</Badge>;
}

export function Probes({
  probes,
  history,
  now,
}: {
  probes: ProbeState[];
  history: ServerCharts['probes'];
  now: number;
}): VNode {
  return (
    <Card title="Health checks">
      <div class="rows">
        {probes.length === 0 && (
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
                  {up && `${describeUptime(up.values)} · `}
                  {formatDuration(probe.latencyMs)} · {formatAgo(probe.checkedAt, now)}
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
