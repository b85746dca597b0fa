import type { VNode } from 'preact';
import type { ServerOverview } from '../../backend/dashboard/types.js';
import type { Diagnosis } from '../../backend/diagnosis/types.js';
import { serverPath } from '../api.js';
import { href, queryString, type Route } from '../route.js';
import { Empty, Loaded } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { Containers } from './containers.js';
import { DiagnosisCard, Runbooks, VerdictBanner } from './diagnosis.js';
import { Forwarder } from './forwarder.js';
import { GroupDetail } from './group-detail.js';
import { GroupList } from './group-list.js';
import { Probes } from './probes.js';
import { rangeParams } from './range.js';
import { Requests } from './requests.js';
import { ServerChartGrid } from './server-charts.js';

export function Overview({ name, route }: { name: string; route: Route }): VNode {
  const overview = useResource<ServerOverview>(serverPath(name, `overview${queryString(rangeParams(route))}`), 5000);
  const { group } = route.params;
  if (overview.data?.diagnosis.forwarder.lastContactAt === null)
    return <NeverConnected diagnosis={overview.data.diagnosis} />;
  return (
    <Loaded resource={overview}>
      {({ now, diagnosis, groupCount, charts, containers }) => (
        <>
          {/* From an alert: the verdict, then the error that it was about, then everything else. */}
          {group && (
            <>
              <div class="card">
                <VerdictBanner diagnosis={diagnosis} />
              </div>
              <GroupDetail key={group} name={name} groupId={group} route={route} range={diagnosis.range} now={now} />
            </>
          )}
          <DiagnosisCard diagnosis={diagnosis} route={route} withVerdict={!group} />
          <ServerChartGrid charts={charts} route={route} />
          <Requests name={name} route={route} />
          <GroupList diagnosis={diagnosis} groupCount={groupCount} route={route} now={now} />
          <Runbooks passages={diagnosis.runbooks} />
          <div class="columns">
            <Probes probes={diagnosis.probes} history={charts.probes} now={now} />
            <Forwarder forwarder={diagnosis.forwarder} now={now} />
          </div>
          {containers && <Containers report={containers} now={now} />}
        </>
      )}
    </Loaded>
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
