import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Session } from '../../backend/dashboard/types.js';
import type { Route } from '../route.js';
import { Command } from '../ui/command.js';
import { IconButton } from '../ui/icon.js';
import { useListener } from '../ui/use-listener.js';
import { Conversation } from './conversation.js';

/** Below this width the panel covers the page; styles/chat.css has the same figure. */
const coversPage = matchMedia('(width < 900px)');

interface ChatPanelProps {
  open: boolean;
  close(): void;
  route: Route;
  session: Session;
}

/** Stays mounted while closed, so that an answer goes on arriving. */
export function ChatPanel({ open, close, route, session }: ChatPanelProps): VNode {
  const panel = useRef<HTMLElement>(null);
  // Before the paint, so that no key press falls between seeing the panel and its having the focus.
  useLayoutEffect(() => {
    if (!open) return;
    (panel.current?.querySelector('textarea') ?? panel.current)?.focus();
    return () => queueMicrotask(() => document.getElementById('ask')?.focus());
  }, [open]);
  // On the document, since the focus falls to the body when a clicked button goes away.
  useListener(document, 'keydown', (event) => (event as KeyboardEvent).key === 'Escape' && close());
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: it hears clicks on links, and Enter on a link is one
    <aside
      ref={panel}
      class="chat"
      aria-label="Chat"
      tabIndex={-1}
      hidden={!open}
      onClick={(event) => coversPage.matches && (event.target as Element).closest('a') && close()}
    >
      <header>
        <h2>Ask the doctor</h2>
        <IconButton name="close" label="Close chat" onClick={close} />
      </header>
      {session.chat && session.admin ? (
        <Conversation key={session.tokenId} route={route} tokenId={session.tokenId} />
      ) : (
        <Unavailable session={session} />
      )}
    </aside>
  );
}

function Unavailable({ session }: { session: Session }): VNode {
  return (
    <div class="chat-body markdown">
      <h3>{session.chat ? 'Chat is for the admin' : 'Chat is off'}</h3>
      {session.chat ? (
        <p>It runs on the operator's own Claude account. Sign in with the admin token to use it.</p>
      ) : (
        <p>
          Chat answers with your own <code>claude</code> CLI and needs no API key. Install Claude Code on the backend's
          machine, sign in to it, and restart the backend with <code>--chat</code>.
        </p>
      )}
      <h3>Or use another MCP client</h3>
      <p>
        Claude Code, Claude Desktop, Cursor and VS Code get the same tools at <code>{session.mcpUrl}</code>. On the
        backend's machine, this makes a read-only token and prints the line that connects one:
      </p>
      <Command words="token create" />
      <p>ChatGPT and claude.ai need only that URL, if it is public and HTTPS. They then ask you to sign in here.</p>
    </div>
  );
}
