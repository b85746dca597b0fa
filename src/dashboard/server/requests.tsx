import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Figures, RequestReport, RouteFigures, SourceFigures } from '../../backend/requests/types.js';
import { formatLatency, formatShare, routeLabel } from '../../backend/requests/wording.js';
import { plural } from '../../common/format.js';
import { serverPath } from '../api.js';
import { formatCompact } from '../charts/series.js';
import { SparkBars } from '../charts/sparks.js';
import { TimeChart } from '../charts/time-chart.js';
import { href, queryString, type Route } from '../route.js';
import { Card } from '../ui/card.js';
import { useShowMore } from '../ui/show-more.js';
import { Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { rangeParams } from './range.js';
import { LATENCY, RATE } from './server-charts.js';

const FIRST_SHOWN = 8;

interface Column {
  title: string;
  value(figures: Figures): number | null;
  format(value: number): string;
  /** A value is highlighted when it exceeds three times its usual value plus this margin. */
  margin: number;
}

const asShare = (share: number): string => formatShare(share, 1);
const COLUMNS: Column[] = [
  { title: 'A minute', value: ({ perMinute }) => perMinute, format: formatCompact, margin: Infinity },
  { title: '5xx', value: ({ status5xx, count }) => status5xx / count, format: asShare, margin: 0.01 },
  { title: '4xx', value: ({ status4xx, count }) => status4xx / count, format: asShare, margin: 0.1 },
  { title: 'Median', value: ({ p50Ms }) => p50Ms, format: formatLatency, margin: 100 },
  { title: 'p95', value: ({ p95Ms }) => p95Ms, format: formatLatency, margin: 100 },
];

/** One log at a time, since a proxy and its app log the same requests. Nothing for a server that logs none. */
export function Requests({ name, route }: { name: string; route: Route }): VNode | null {
  const { data, error } = useResource<RequestReport>(
    serverPath(name, `requests${queryString(rangeParams(route))}`),
    5000,
  );
  const [chosen, setChosen] = useState<string | undefined>(undefined);
  const log = data?.sources.find(({ source }) => source === (chosen ?? data.routes[0]?.source)) ?? data?.sources[0];
  const routes = data?.routes.filter(({ source }) => source === log?.source) ?? [];
  const [shown, more] = useShowMore(routes, FIRST_SHOWN);
  if (!data) return error ? <Problem>{error.message}</Problem> : null;
  if (!log) return null;
  const picker =
    data.sources.length > 1 ? (
      <select
        class="log-picker"
        aria-label="Log"
        value={log.source}
        onChange={(event) => setChosen(event.currentTarget.value)}
      >
        {data.sources.map(({ source, count }) => (
          <option key={source} value={source}>
            {source || 'Unnamed'} ({plural(count, 'request')})
          </option>
        ))}
      </select>
    ) : (
      <span class="muted">{plural(log.count, 'request')}</span>
    );
  return (
    <>
      <RequestCharts log={log} />
      <Card title="Routes" aside={picker}>
        <div class="rows">
          {log.durationAdvice && <p class="item muted">This log has no durations. {log.durationAdvice}.</p>}
          {routes.length === 0 && <p class="item muted">No requests in this range.</p>}
          {shown.map((figures) => (
            <RouteRow key={routeLabel(figures)} name={name} route={route} figures={figures} />
          ))}
          {more}
        </div>
      </Card>
    </>
  );
}

function RequestCharts({ log: { series } }: { log: SourceFigures }): VNode {
  const traffic = [
    { label: 'all', color: 'series-0', series: series.requests },
    { label: '4xx', color: 'degraded-fill', series: series.status4xx },
    { label: '5xx', color: 'down-fill', series: series.status5xx },
  ];
  const latency = [
    { label: 'p95', color: 'series-2', series: series.p95Ms },
    { label: 'median', color: 'series-1', series: series.p50Ms },
  ];
  return (
    <div class="columns">
      <TimeChart title="Requests a minute" scale={RATE} lines={traffic} />
      <TimeChart title="Response time" scale={LATENCY} lines={latency} />
    </div>
  );
}

function RouteRow({ name, route, figures }: { name: string; route: Route; figures: RouteFigures }): VNode {
  const { usual, series, source } = figures;
  const lines = href(['servers', name, 'logs'], { ...rangeParams(route), source, ...figures.search });
  return (
    <a class="route-row row-link" href={lines}>
      <code class="clamp">{routeLabel(figures)}</code>
      <dl>
        {COLUMNS.map(({ title, value, format, margin }) => {
          const [own, before] = [value(figures), usual && value(usual)];
          const isWorse = own !== null && before !== null && own > 3 * before + margin;
          return (
            <div key={title}>
              <dt>{title}</dt>
              <dd class={isWorse ? 'worse' : undefined}>{own === null ? '–' : format(own)}</dd>
              {before !== null && <dd class="muted">usual {format(before)}</dd>}
            </div>
          );
        })}
      </dl>
      <figure>
        <figcaption>Traffic</figcaption>
        <SparkBars series={series.requests} color="series-0" />
      </figure>
      <figure>
        <figcaption>p95{figures.slowest && `, at worst ${formatLatency(figures.slowest.p95Ms)}`}</figcaption>
        <SparkBars series={series.p95Ms} color="series-2" />
      </figure>
    </a>
  );
}
