import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Session } from '../backend/dashboard/types.js';
import { ChatPanel } from './chat/chat-panel.js';
import { hrefWith, type Route, useRoute } from './route.js';
import { ServerPage } from './server/server-page.js';
import { AddServerPage } from './servers/add-server.js';
import { ServersPage } from './servers/servers-page.js';
import { SignIn } from './sign-in.js';
import { TopBar } from './top-bar.js';
import { Empty } from './ui/states.js';
import { useSession } from './use-session.js';

export function App(): VNode | null {
  const route = useRoute();
  const { session, problem, signIn, signOut } = useSession(route);
  const [chatOpen, setChatOpen] = useState(false);
  const [section, serverName] = route.path;

  useEffect(() => {
    document.title = serverName ? `${serverName} · Server Doctor` : 'Server Doctor';
    scrollTo(0, 0);
  }, [section, serverName]);
  // `?chat` opens the panel on any page. It then stays open from page to page.
  useEffect(() => {
    if (route.params.chat === undefined) return;
    setChatOpen(true);
    location.replace(hrefWith(route, { chat: undefined }));
  }, [route.params.chat]);

  if (session === undefined) return null;
  if (session === null) return <SignIn problem={problem} signIn={signIn} />;
  return (
    <div class={chatOpen ? 'shell with-chat' : 'shell'}>
      <div class="page">
        <TopBar chatOpen={chatOpen} toggleChat={() => setChatOpen(!chatOpen)} signOut={signOut} />
        <main class="stack">
          <Page route={route} session={session} />
        </main>
      </div>
      <ChatPanel open={chatOpen} close={() => setChatOpen(false)} route={route} session={session} />
    </div>
  );
}

function Page({ route, session }: { route: Route; session: Session }): VNode {
  const [section, name] = route.path;
  if (section === 'add') return <AddServerPage session={session} />;
  if (section === 'servers' && name) return <ServerPage key={name} name={name} route={route} />;
  if (section === undefined || section === 'servers') return <ServersPage session={session} />;
  return (
    <Empty icon="unknown" title="There is no such page">
      <a href="#/">See all servers</a>
    </Empty>
  );
}
