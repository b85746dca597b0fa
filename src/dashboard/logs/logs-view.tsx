import type { VNode } from 'preact';
import type { LogList } from '../../backend/dashboard/types.js';
import { formatCount, plural } from '../../common/format.js';
import { MAX_TOTAL } from '../../protocol/limits.js';
import { href, type Route } from '../route.js';
import { rangeParams } from '../server/range.js';
import { zoneName } from '../time.js';
import { Empty, Loaded, Problem } from '../ui/states.js';
import { LogEvent } from './log-event.js';
import { LogFilters } from './log-filters.js';
import { useLogs } from './use-logs.js';

function describeCount({ events, total }: LogList): string {
  const all = total >= MAX_TOTAL ? `${formatCount(MAX_TOTAL)}+ events` : plural(total, 'event');
  return events.length < total ? `Newest ${formatCount(events.length)} of ${all}` : all;
}

export function LogsView({ name, route }: { name: string; route: Route }): VNode {
  const { q = '', level, group, until } = route.params;
  const live = route.params.live !== undefined && !until;
  const logs = useLogs(name, { ...rangeParams(route), q, level, group }, live);
  const groupLink = (id: string): string => href(['servers', name], { ...rangeParams(route), group: id });
  return (
    <>
      <div class="card">
        <LogFilters route={route} live={live} />
      </div>
      {logs.problem && <Problem>{logs.problem}</Problem>}
      <Loaded resource={logs}>
        {(list) => (
          <section class="card" aria-label="Log events">
            {list.events.length === 0 ? (
              <Empty icon="search" title={q || level || group ? 'No events match' : 'No logs in this range'}>
                <p>{live ? 'New ones will appear here as they arrive.' : 'Try a longer range or fewer filters.'}</p>
              </Empty>
            ) : (
              <>
                <p class="row spread log-count">
                  <span>{describeCount(list)}</span>
                  <span>Times in {zoneName()}</span>
                </p>
                <div class="rows">
                  {list.events.map((event) => (
                    <LogEvent key={event.id} event={event} query={q} groupLink={groupLink} />
                  ))}
                  {list.nextCursor && !live && (
                    <div class="more">
                      <button type="button" class="button quiet" onClick={logs.loadOlder}>
                        Show older events
                      </button>
                    </div>
                  )}
                </div>
              </>
            )}
          </section>
        )}
      </Loaded>
    </>
  );
}
