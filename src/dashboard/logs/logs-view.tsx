import { Fragment, type VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { LogAnswer, LogEntry } from '../../backend/http/log-answer.js';
import { formatCount, plural } from '../../common/format.js';
import { hrefWith, type Route, showParams } from '../route.js';
import { formatTime, zoneName } from '../time.js';
import { MoreButton } from '../ui/show-more.js';
import { Empty, Loaded, Problem, Warning } from '../ui/states.js';
import { Histogram } from './histogram.js';
import { LogEvent } from './log-event.js';
import { LogFilters } from './log-filters.js';
import { eventsOf, type Gap, keyOf, type LogList, type Logs, useLogs } from './use-logs.js';

const MAX_SILENT_NAMES = 5;

/** The log search of the server `name`, or of all servers without it. */
export function LogsView({ name, route }: { name?: string; route: Route }): VNode {
  const { since, until, q, not, pattern, source, level, group, around, serverName } = route.params;
  const live = route.params.live !== undefined && !until && !around;
  const filters = { q, not, pattern, source, level, group };
  const logs = useLogs(name, { ...filters, ...(around ? { around, serverName } : { since, until }) }, live);
  const { data, list, loading, problem } = logs;
  const silent = list?.status.silent ?? [];

  // The address says where "the last hour" began, so that a copy of it still finds these events tomorrow. This page
  // does not hear of the change, and goes on with its own range.
  useEffect(() => {
    if (!data || loading || live || around) return;
    showParams(route, { since: data.since, until: until && data.until });
  }, [data, loading, route]);

  return (
    <>
      <LogFilters
        route={route}
        live={live}
        stalled={problem !== undefined || (name !== undefined && silent.length > 0)}
        searchAgain={logs.reload}
      />
      {problem && (
        <div class="sticky">
          <Problem>{problem}</Problem>
        </div>
      )}
      {live && silent.length > 0 && <Warning>{describeSilence(silent)}</Warning>}
      {list?.status.damaged && (
        <Problem>
          {'Some events cannot be read, because the database is damaged. Stop the backend and run `repair`.'}
        </Problem>
      )}
      <Loaded resource={logs}>
        {(answer) => (
          <section class="card" aria-label="Log events">
            {list && (eventsOf(list.chunks).length > 0 || list.older) ? (
              <>
                {!live && <Histogram answer={answer} route={route} />}
                <p class="row spread log-count">
                  <span>{around ? 'The lines around one event' : describeCount(list, answer)}</span>
                  <span>Times in {zoneName()}</span>
                </p>
                <Rows logs={logs} list={list} name={name} route={route} />
              </>
            ) : (
              <Empty
                icon="search"
                title={Object.values(filters).some(Boolean) ? 'No events match' : 'No logs in this range'}
              >
                <p>{live ? 'New ones will appear here as they arrive.' : 'Try a longer range or fewer filters.'}</p>
                {!live && since !== '0' && (
                  <a href={hrefWith(route, { since: 0, until: undefined })}>Search all that is kept</a>
                )}
              </Empty>
            )}
          </section>
        )}
      </Loaded>
    </>
  );
}

function Rows({ logs, list, name, route }: { logs: Logs; list: LogList; name?: string; route: Route }): VNode {
  const { searchedBackTo } = list.status;
  const row = (event: LogEntry): VNode => <LogEvent key={keyOf(event)} event={event} name={name} route={route} />;
  return (
    <div class="rows">
      {list.hasNewer && <MoreButton onClick={logs.loadNewer}>Show newer events</MoreButton>}
      {list.chunks.map((chunk) => (
        <Fragment key={chunk.key}>
          {[
            ...chunk.events.map(row),
            chunk.gap && (chunk.gap.count > 0 || chunk.gap.errors.length === 0) && (
              <MoreButton key="gap" onClick={() => logs.openGap(chunk)}>
                {describeGap(chunk.gap)}
              </MoreButton>
            ),
            ...(chunk.gap?.errors.map(row) ?? []),
          ]}
        </Fragment>
      ))}
      {list.older && (
        <MoreButton onClick={logs.loadOlder}>
          {searchedBackTo === undefined
            ? 'Show older events'
            : `The pattern has searched back to ${formatTime(searchedBackTo)}. Go on`}
        </MoreButton>
      )}
    </div>
  );
}

function describeCount({ chunks, total, status }: LogList, { estimated, searchedBackTo }: LogAnswer): string {
  const shown = eventsOf(chunks).length;
  if (searchedBackTo !== undefined) return `${plural(shown, 'event')}${status.searchedBackTo ? ' so far' : ''}`;
  if (shown >= total) return plural(shown, 'event');
  return `Newest ${formatCount(shown)} of ${estimated ? 'about ' : ''}${plural(total, 'event')}`;
}

function describeGap({ count, hasMoreErrors }: Gap): string {
  const events = count > 0 ? plural(count, 'skipped event') : 'skipped events';
  return `Show ${events}${hasMoreErrors ? ', with more errors' : ''}`;
}

function describeSilence(silent: LogAnswer['silent']): string {
  const names = silent
    .slice(0, MAX_SILENT_NAMES)
    .map(
      ({ serverName, lastContactAt: at }) =>
        `${serverName} (${at ? `last heard at ${formatTime(at)}` : 'never heard'})`,
    );
  const more = silent.length > names.length ? ` and ${formatCount(silent.length - names.length)} more` : '';
  return `Nothing can arrive while a forwarder is silent: ${names.join(', ')}${more}.`;
}
