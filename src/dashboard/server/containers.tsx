import type { VNode } from 'preact';
import type { ContainerReport } from '../../backend/api-types.js';
import { formatAgo, plural } from '../../common/format.js';
import type { ContainerInfo } from '../../protocol/wire.js';
import { Badge, PresentBadge, type Tone } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Empty } from '../ui/states.js';

function stateTone({ state, exitCode }: ContainerInfo): Tone {
  if (state === 'running') return 'healthy';
  return state === 'restarting' || exitCode ? 'down' : 'unknown';
}

function history({ state, restarts, exitCode, startedAt, finishedAt }: ContainerInfo, now: number): string {
  const running = state === 'running';
  return [
    running && startedAt && `started ${formatAgo(startedAt, now)}`,
    !running && finishedAt && `ended ${formatAgo(finishedAt, now)}`,
    !running && exitCode !== null && `exit code ${exitCode}`,
    restarts > 0 && plural(restarts, 'restart'),
  ]
    .filter(Boolean)
    .join(' · ');
}

export function Containers({ report, isPast, now }: { report: ContainerReport; isPast: boolean; now: number }): VNode {
  const { containers, stale, reportedAt } = report;
  const age = stale ? <Badge tone="degraded">As of {formatAgo(reportedAt, now)}</Badge> : isPast && <PresentBadge />;
  const record = containers.some(({ actions }) => actions === 'allowed') && <a href="#/actions">Actions</a>;
  return (
    <Card title="Containers" aside={age || record}>
      <div class="rows">
        {containers.length === 0 && <Empty icon="server" title="Docker lists no containers" />}
        {containers.map((container) => (
          <div key={container.name} class="item">
            <div class="row spread">
              <p class="row">
                <b>{container.name}</b>
                <Badge tone={stale ? 'unknown' : stateTone(container)}>{container.state}</Badge>
                {container.health && container.health !== 'healthy' && (
                  <Badge tone="degraded">{container.health}</Badge>
                )}
                {container.oomKilled && <Badge tone="down">OOM killed</Badge>}
                <code class="muted">{container.image}</code>
              </p>
              <p class="muted">{history(container, now)}</p>
            </div>
          </div>
        ))}
      </div>
    </Card>
  );
}
