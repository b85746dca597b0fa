import type { VNode } from 'preact';
import { LogsView } from '../logs/logs-view.js';
import { href, type Route } from '../route.js';
import { Choices } from '../ui/choices.js';
import { Overview } from './overview.js';
import { FixedRangeNotice, RangePicker, rangeParams } from './range.js';

export function ServerPage({ name, route, admin }: { name: string; route: Route; admin: boolean }): VNode {
  const onLogs = route.path[2] === 'logs';
  const tabs = [
    { name: 'Overview', href: href(['servers', name], rangeParams(route)), chosen: !onLogs },
    { name: 'Logs', href: href(['servers', name, 'logs'], rangeParams(route)), chosen: onLogs },
  ];
  return (
    <>
      <div class="server-heading">
        <h1>
          <a href="#/">Servers /</a> {name}
        </h1>
        <Choices label="Views" look="tabs" choices={tabs} />
        <RangePicker route={route} />
      </div>
      {onLogs && <FixedRangeNotice route={route} />}
      {onLogs ? <LogsView name={name} route={route} /> : <Overview name={name} route={route} admin={admin} />}
    </>
  );
}
