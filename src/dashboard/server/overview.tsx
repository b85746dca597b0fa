import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { ServerOverview } from '../../backend/dashboard/types.js';
import type { Diagnosis, Finding } from '../../backend/diagnosis/types.js';
import type { TimeRange } from '../../common/time.js';
import { serverPath } from '../api.js';
import { ChartContext } from '../charts/time-chart.js';
import { href, hrefWith, queryString, type Route, removeParam } from '../route.js';
import { VerdictBadge } from '../ui/badges.js';
import { Empty, Loaded } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { Containers } from './containers.js';
import { DiagnosisCard, Runbooks, VerdictBanner } from './diagnosis.js';
import { Forwarder } from './forwarder.js';
import { GroupDetail } from './group-detail.js';
import { GroupList } from './group-list.js';
import { versionsOf } from './incident.js';
import { MuteContext, type MuteView, ServerMuteNotice } from './mute.js';
import { Probes } from './probes.js';
import { FixedRangeNotice, rangeParams } from './range.js';
import { Requests } from './requests.js';
import { ServerChartGrid } from './server-charts.js';

export function Overview({ name, route, admin }: { name: string; route: Route; admin: boolean }): VNode {
  const overview = useResource<ServerOverview>(serverPath(name, `overview${queryString(rangeParams(route))}`), 5000);
  const alerts = useResource<{ muted: MuteView[] }>(serverPath(name, 'alerts'), 15_000);
  const { data, loading } = overview;

  // An alert's link ends 15 minutes after the alert. If that is still in the future, drop the end and follow live.
  const endsLater = data !== undefined && !loading && Number(route.params.until) > data.now;
  useEffect(() => {
    if (endsLater) removeParam('until');
  }, [endsLater]);

  if (data?.diagnosis.forwarder.lastContactAt === null) return <NeverConnected diagnosis={data.diagnosis} />;
  const reload = (): void => {
    overview.reload();
    alerts.reload();
  };
  const isPast = loading ? undefined : data?.diagnosis.isPast;
  return (
    <MuteContext.Provider value={{ name, admin, muted: alerts.data?.muted ?? [], reload }}>
      <FixedRangeNotice route={route} isPast={isPast}>
        {isPast && <PresentVerdict name={name} />}
      </FixedRangeNotice>
      <ServerMuteNotice />
      <Loaded resource={overview}>{(loaded) => <Sections name={name} route={route} overview={loaded} />}</Loaded>
    </MuteContext.Provider>
  );
}

function Sections({ name, route, overview }: { name: string; route: Route; overview: ServerOverview }): VNode {
  const { now, diagnosis, groupCount, charts, containers } = overview;
  const { range, isPast, findings, earlier } = diagnosis;
  const { group } = route.params;
  const ofKind = (wanted: string): Finding[] => [...findings, ...earlier].filter(({ kind }) => kind === wanted);
  const forCharts = {
    until: range.until,
    deploys: ofKind('deploy').map((deploy) => ({ at: deploy.start, label: versionsOf(deploy) })),
    unseen: ofKind('silent').map(({ start, end }) => ({ since: start, until: end ?? Infinity })),
    onZoom: (zoomed: TimeRange): void => location.assign(hrefWith(route, { ...zoomed })),
  };
  return (
    <ChartContext.Provider value={forCharts}>
      {/* From an alert: the verdict, then the error that it was about, then everything else. */}
      {group && (
        <>
          <div class="card">
            <VerdictBanner diagnosis={diagnosis} />
          </div>
          <GroupDetail key={group} name={name} groupId={group} route={route} diagnosis={diagnosis} now={now} />
        </>
      )}
      <DiagnosisCard overview={overview} route={route} withVerdict={!group} />
      <ServerChartGrid charts={charts} />
      <Requests name={name} route={route} />
      <GroupList diagnosis={diagnosis} groupCount={groupCount} route={route} now={now} />
      <Runbooks passages={diagnosis.runbooks} />
      <div class="columns">
        <Probes diagnosis={diagnosis} history={charts.probes} now={now} />
        <Forwarder forwarder={diagnosis.forwarder} isPast={isPast} now={now} />
      </div>
      {containers && <Containers report={containers} isPast={isPast} now={now} />}
    </ChartContext.Provider>
  );
}

function PresentVerdict({ name }: { name: string }): VNode | null {
  const { data, error } = useResource<ServerOverview>(serverPath(name, 'overview'), 5000);
  if (!data || error) return null;
  return (
    <span class="present">
      Now: <VerdictBadge verdict={data.diagnosis.verdict} />
    </span>
  );
}

function NeverConnected({ diagnosis }: { diagnosis: Diagnosis }): VNode {
  return (
    <div class="card">
      <VerdictBanner diagnosis={diagnosis} />
      <Empty icon="server" title="Waiting for its forwarder">
        <p>This page fills in when the first data arrives.</p>
        <a class="button" href={href(['add', diagnosis.serverName])}>
          Open the set-up guide
        </a>
      </Empty>
    </div>
  );
}
