import type { VNode } from 'preact';
import type { Session } from '../../backend/dashboard/types.js';
import { href, type Route } from '../route.js';
import { Choices } from '../ui/choices.js';
import { AdminOnly } from './admin-only.js';
import { Channels } from './channels.js';
import { Mutes } from './mutes.js';
import { Rules } from './rules.js';
import { Servers } from './servers.js';
import { Tokens } from './tokens.js';

const SCREENS = { Channels, Rules, Servers, Mutes, Tokens };

export function SettingsPage({ route, session }: { route: Route; session: Session }): VNode {
  const screens = Object.entries(SCREENS);
  const [chosen, Screen] = screens.find(([name]) => name.toLowerCase() === route.path[1]) ?? ['Channels', Channels];
  const tabs = screens.map(([name]) => ({
    name,
    href: href(['settings', name.toLowerCase()]),
    chosen: name === chosen,
  }));
  return (
    <div class="stack narrow settings">
      <h1>Settings</h1>
      {session.admin ? (
        <>
          <Choices label="Settings" look="tabs" choices={tabs} />
          <Screen />
        </>
      ) : (
        <AdminOnly />
      )}
    </div>
  );
}
