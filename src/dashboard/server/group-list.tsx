import type { VNode } from 'preact';
import type { ServerOverview } from '../../backend/dashboard/types.js';
import type { ChartedGroup, ErrorGroup } from '../../backend/diagnosis/types.js';
import { formatAgo, formatCount, plural } from '../../common/format.js';
import { SparkBars } from '../charts/sparks.js';
import { hrefWith, type Route } from '../route.js';
import { formatTime } from '../time.js';
import { Badge, levelTone } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { useShowMore } from '../ui/show-more.js';
import { Empty } from '../ui/states.js';
import { MutedBadge } from './mute.js';

const FIRST_SHOWN = 8;

const TREND_NAMES: Partial<Record<ErrorGroup['trend'], string>> = {
  new: 'New',
  spiking: 'Spiking',
  returned: 'Returned',
};

export function GroupBadges({ group }: { group: ErrorGroup }): VNode {
  const trend = TREND_NAMES[group.trend];
  return (
    <>
      <Badge tone={levelTone(group.level)}>{group.level === 'ERROR' ? 'Error' : 'Warning'}</Badge>
      {trend && <Badge tone="accent">{trend}</Badge>}
      {group.muted && <MutedBadge target={group.id} />}
    </>
  );
}

export function GroupTrend({ group, bars }: { group: ChartedGroup; bars?: number }): VNode {
  return <SparkBars series={group.series} color={`${levelTone(group.level)}-fill`} bars={bars} />;
}

interface GroupListProps {
  diagnosis: ServerOverview['diagnosis'];
  groupCount: number;
  route: Route;
  now: number;
}

export function GroupList({ diagnosis, groupCount, route, now }: GroupListProps): VNode {
  const { groups, logs, isPast } = diagnosis;
  const [shown, more] = useShowMore(groups, FIRST_SHOWN);
  const totals = `${plural(logs.errors, 'error')} and ${plural(logs.warnings, 'warning')} in ${plural(logs.total, 'event')}`;
  return (
    <Card title="Error groups" aside={logs.total > 0 && <span class="muted">{totals}</span>}>
      <div class="rows">
        {groups.length === 0 &&
          (logs.total > 0 ? (
            <Empty icon="healthy" title="No warnings or errors in this range" />
          ) : (
            <Empty icon="unknown" title="No logs arrived in this range" />
          ))}
        {shown.map((group) => (
          <a key={group.id} class="group-row row-link" href={hrefWith(route, { group: group.id })}>
            <div>
              <h3 class="clamp">
                <GroupBadges group={group} /> {group.title}
              </h3>
              {group.rootCause && <code class="clamp muted">{group.rootCause}</code>}
            </div>
            <GroupTrend group={group} />
            <p>
              <b>{formatCount(group.count)}</b>
              <span class="muted">{isPast ? formatTime(group.lastSeen, false) : formatAgo(group.lastSeen, now)}</span>
            </p>
          </a>
        ))}
        {more}
        {!more && groupCount > groups.length && (
          <p class="item muted">
            These are the most telling of {formatCount(groupCount)} groups. Narrow the range, or search the logs.
          </p>
        )}
      </div>
    </Card>
  );
}
