import type { ComponentChildren, VNode } from 'preact';
import type { ServerSummary } from '../../backend/dashboard/types.js';
import { formatAgo, formatCount } from '../../common/format.js';
import type { Series } from '../../common/series.js';
import { current, formatPercent, known } from '../charts/series.js';
import { describeUptime, HealthStrip, SparkBars, SparkLine } from '../charts/sparks.js';
import { href } from '../route.js';
import { inLocalTime } from '../time.js';
import { Badge, VerdictBadge } from '../ui/badges.js';
import { breakable, sentence } from '../ui/text.js';

/** The least that a server's threshold for silence can be. */
const SILENT_MS = 30_000;

interface ServerRowProps {
  server: ServerSummary;
  now: number;
  /** It comes first among servers whose troubles began together. */
  isOrigin: boolean;
  compact: boolean;
  onOpen(): void;
}

export function ServerRow({ server, now, isOrigin, compact, onOpen }: ServerRowProps): VNode {
  const { name, verdict, reason, evidence, lastContactAt, health, cpu, memory, errorsPerMinute } = server;
  const isSilent = verdict === 'unknown' && now - (lastContactAt ?? 0) >= SILENT_MS;
  const percentOf = (series: Series): string => {
    const value = current(series);
    return isSilent || value === undefined ? '–' : formatPercent(value);
  };
  const errors = isSilent || known(errorsPerMinute.values).length === 0 ? '–' : `${formatCount(server.errors)} in 1 h`;
  return (
    <a class={compact ? 'card server-row compact' : 'card server-row'} href={href(['servers', name])} onClick={onOpen}>
      <div>
        <div class="row">
          <h2>{name}</h2>
          <VerdictBadge verdict={verdict} />
          {isOrigin && <Badge tone="accent">Likeliest origin</Badge>}
          {server.demo && <Badge tone="unknown">Demo</Badge>}
        </div>
        {!(compact && verdict === 'healthy') && <p>{sentence(inLocalTime(reason))}</p>}
        {!compact && evidence && <code class="clamp">{breakable(evidence)}</code>}
        {!compact && (
          <p class="muted contact">
            {lastContactAt === null ? 'Waiting for its first data' : `Last contact ${formatAgo(lastContactAt, now)}`}
          </p>
        )}
      </div>
      <Figure label="Health" value={describeUptime(health)}>
        <HealthStrip series={health} />
      </Figure>
      <Figure label="CPU" value={percentOf(cpu)}>
        <SparkLine series={cpu} color="series-0" />
      </Figure>
      <Figure label="RAM" value={percentOf(memory)}>
        <SparkLine series={memory} color="series-1" />
      </Figure>
      <Figure label="Errors" value={errors}>
        <SparkBars series={errorsPerMinute} color="down-fill" />
      </Figure>
    </a>
  );
}

function Figure({ label, value, children }: { label: string; value: string; children: ComponentChildren }): VNode {
  return (
    <div class="figure">
      <p>
        <span>{label}</span> <b>{value}</b>
      </p>
      {children}
    </div>
  );
}
