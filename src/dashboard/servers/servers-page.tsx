import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { ServerList, Session } from '../../backend/dashboard/types.js';
import type { Series, ServerSummary } from '../../backend/diagnosis/types.js';
import { formatAgo } from '../../common/format.js';
import { current, formatPercent, formatRate } from '../charts/series.js';
import { describeUptime, HealthStrip, SparkBars, SparkLine } from '../charts/sparks.js';
import { href } from '../route.js';
import { Badge, VerdictBadge } from '../ui/badges.js';
import { Icon } from '../ui/icon.js';
import { Loaded } from '../ui/states.js';
import { breakable, sentence } from '../ui/text.js';
import { useResource } from '../use-resource.js';

export function ServersPage({ session }: { session: Session }): VNode {
  const list = useResource<ServerList>('overview', 5000);
  const none = list.data?.servers.length === 0;
  useEffect(() => {
    if (none) location.replace('#/add');
  }, [none]);
  return (
    <>
      <div class="row spread">
        <h1>Servers</h1>
        {session.admin && (
          <a class="button" href="#/add">
            <Icon name="plus" />
            Add a server
          </a>
        )}
      </div>
      <Loaded resource={list}>
        {({ servers, now }) => servers.map((server) => <ServerRow key={server.name} server={server} now={now} />)}
      </Loaded>
    </>
  );
}

function latest(series: Series, format: (value: number) => string): string {
  const value = current(series);
  return value === undefined ? '–' : format(value);
}

function Figure({ label, value, children }: { label: string; value: string; children: ComponentChildren }): VNode {
  return (
    <div class="figure">
      <p>
        {label} <b>{value}</b>
      </p>
      {children}
    </div>
  );
}

function ServerRow({ server, now }: { server: ServerSummary; now: number }): VNode {
  return (
    <a class="card server-row" href={href(['servers', server.name])}>
      <div>
        <div class="row">
          <h2>{server.name}</h2>
          <VerdictBadge verdict={server.verdict} />
          {server.demo && <Badge tone="unknown">Demo</Badge>}
        </div>
        <p>{sentence(server.reason)}</p>
        {server.evidence && <code class="clamp">{breakable(server.evidence)}</code>}
        <p class="muted contact">
          {server.lastContactAt === null
            ? 'Waiting for its first data'
            : `Last contact ${formatAgo(server.lastContactAt, now)}`}
        </p>
      </div>
      <Figure label="Health, last hour" value={describeUptime(server.health.values)}>
        <HealthStrip series={server.health} />
      </Figure>
      <Figure label="CPU" value={latest(server.cpu, formatPercent)}>
        <SparkLine series={server.cpu} color="series-0" />
      </Figure>
      <Figure label="RAM" value={latest(server.memory, formatPercent)}>
        <SparkLine series={server.memory} color="series-1" />
      </Figure>
      <Figure label="Errors" value={latest(server.errorsPerMinute, (rate) => `${formatRate(rate)}/min`)}>
        <SparkBars series={server.errorsPerMinute} color="down-fill" />
      </Figure>
    </a>
  );
}
