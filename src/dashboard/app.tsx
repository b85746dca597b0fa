import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { DashboardStatus } from '../backend/api-types.js';
import type { Session } from '../backend/dashboard/types.js';
import { ActionsPage } from './actions/actions-page.js';
import { ChatPanel } from './chat/chat-panel.js';
import { ConsentPage } from './consent.js';
import { AllLogsPage } from './logs/all-logs.js';
import { type Route, removeParam, useRoute } from './route.js';
import { ServerPage } from './server/server-page.js';
import { AddServerPage } from './servers/add-server.js';
import { ServersPage } from './servers/servers-page.js';
import { SettingsPage } from './settings/settings-page.js';
import { SignIn } from './sign-in.js';
import { TopBar } from './top-bar.js';
import { CommandContext } from './ui/command.js';
import { Empty, Problem, Warning } from './ui/states.js';
import { useResource } from './use-resource.js';
import { type SessionControl, useSession } from './use-session.js';

export function App(): VNode | null {
  const route = useRoute();
  const control = useSession(route);
  const { session } = control;
  // The backend ignores the query. It only changes the path, so that the status reloads on sign-in and sign-out.
  const { data, loading } = useResource<DashboardStatus>(session ? 'status' : 'status?signed-out', 5000);
  const status = loading ? undefined : data;

  if (session === undefined && !control.unreachable) return null;
  if (session && route.path[0] === 'connect') return <ConsentPage request={route.params.request} />;
  return (
    <CommandContext.Provider value={status?.command ?? null}>
      {session ? (
        <Shell route={route} session={session} control={control} status={status} />
      ) : (
        <SignIn control={control} status={status} />
      )}
    </CommandContext.Provider>
  );
}

interface ShellProps {
  route: Route;
  session: Session;
  control: SessionControl;
  status?: DashboardStatus;
}

function Shell({ route, session, control, status }: ShellProps): VNode {
  const [chatOpen, setChatOpen] = useState(false);
  const [section, name] = route.path;

  useEffect(() => {
    const subject = section === 'settings' ? 'Settings' : section === 'actions' ? 'Actions' : name;
    document.title = subject ? `${subject} · Server Doctor` : 'Server Doctor';
    scrollTo(0, 0);
  }, [section, name]);
  // `?chat` opens the panel on any page. It then stays open from page to page.
  useEffect(() => {
    if (route.params.chat === undefined) return;
    setChatOpen(true);
    removeParam('chat');
  }, [route.params.chat]);

  return (
    <div class={chatOpen ? 'shell with-chat' : 'shell'}>
      <div class="page">
        <TopBar
          admin={session.admin}
          chatOpen={chatOpen}
          toggleChat={() => setChatOpen(!chatOpen)}
          signOut={control.signOut}
        />
        <main class="stack">
          {control.problem && (
            <Problem dismiss={control.dismissProblem}>{`${control.problem} You are still signed in.`}</Problem>
          )}
          {status?.brokenChannels.map((text) => (
            <Warning key={text}>
              {text} {session.admin && <a href="#/settings/channels">Channels</a>}
            </Warning>
          ))}
          <Page route={route} session={session} />
        </main>
      </div>
      <ChatPanel open={chatOpen} close={() => setChatOpen(false)} route={route} session={session} />
    </div>
  );
}

function Page({ route, session }: { route: Route; session: Session }): VNode {
  const [section, name] = route.path;
  if (section === 'add') return <AddServerPage name={name} session={session} />;
  if (section === 'actions') return <ActionsPage id={name} admin={session.admin} />;
  if (section === 'logs') return <AllLogsPage route={route} />;
  if (section === 'settings') return <SettingsPage route={route} session={session} />;
  if (section === 'servers' && name) return <ServerPage key={name} name={name} route={route} admin={session.admin} />;
  if (section === undefined || section === 'servers') return <ServersPage session={session} />;
  return (
    <Empty icon="unknown" title="There is no such page">
      <a href="#/">See all servers</a>
    </Empty>
  );
}
