import type { VNode } from 'preact';
import { ROOT_URL } from './api.js';
import { SearchAll } from './logs/all-logs.js';
import { switchTheme, useTheme } from './theme.js';
import { Icon, IconButton } from './ui/icon.js';

export function Logo(): VNode {
  return <img class="logo" src={`${ROOT_URL}assets/icon.svg`} alt="" />;
}

export function TopBar({
  admin,
  chatOpen,
  toggleChat,
  signOut,
}: {
  admin: boolean;
  chatOpen: boolean;
  toggleChat(): void;
  signOut(): void;
}): VNode {
  const otherTheme = useTheme() === 'dark' ? 'light' : 'dark';
  return (
    <header class="top-bar">
      <a class="brand" href="#/">
        <Logo />
        Server Doctor
      </a>
      <SearchAll />
      {admin && (
        <a class="button quiet square" href="#/settings" aria-label="Settings" title="Settings">
          <Icon name="settings" />
        </a>
      )}
      <IconButton name={otherTheme} label={`Switch to the ${otherTheme} theme`} onClick={switchTheme} />
      <IconButton name="signOut" label="Sign out" onClick={signOut} />
      <button type="button" id="ask" class="button" aria-expanded={chatOpen} onClick={toggleChat}>
        <Icon name="chat" />
        Ask
      </button>
    </header>
  );
}
