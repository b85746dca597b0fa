import type { VNode } from 'preact';
import { href, type Route } from '../route.js';
import { FixedRangeNotice, RangePicker } from '../server/range.js';
import { Icon } from '../ui/icon.js';
import { LogsView } from './logs-view.js';

/** A search of all servers covers a week, since a pasted request id is seldom from the last hour. */
const RANGE = '7d';
const LABEL = 'Search all servers';

/** For the top bar. */
export function SearchAll(): VNode {
  const search = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    location.assign(href(['logs'], { q: String(new FormData(form).get('q')).trim(), since: RANGE }));
    form.reset();
  };
  return (
    <>
      <form class="search-all" onSubmit={search}>
        <label class="search-field">
          <Icon name="search" />
          <input name="q" type="search" aria-label={LABEL} placeholder={LABEL} spellcheck={false} maxLength={1000} />
        </label>
      </form>
      <a class="button quiet square" href={href(['logs'], { since: RANGE })} aria-label="Logs of all servers">
        <Icon name="search" />
      </a>
    </>
  );
}

export function AllLogsPage({ route }: { route: Route }): VNode {
  return (
    <>
      <div class="server-heading">
        <h1>
          <a href="#/">Servers /</a> All logs
        </h1>
        <RangePicker route={route} />
      </div>
      <FixedRangeNotice route={route} />
      <LogsView route={route} />
    </>
  );
}
