import { Fragment, type VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type ActionView, isOpen } from '../../backend/actions/view.js';
import { MAX_QUESTION_LENGTH, replayable } from '../../backend/chat/events.js';
import { ActionCard } from '../actions/action-card.js';
import type { Route } from '../route.js';
import { absoluteRange } from '../server/range.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { Empty, Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { type ShownTurn, useChat } from './use-chat.js';

function suggestions(serverName: string | undefined): string[] {
  return serverName
    ? [`What is wrong with ${serverName}?`, 'What happened first?', 'Is memory growing?']
    : ['Is anything wrong?', 'Which server has new errors?'];
}

export function Conversation({ route, tokenId }: { route: Route; tokenId: string }): VNode {
  const chat = useChat(tokenId);
  const { turns, history } = chat;
  const idle = !chat.busy && !history.loading;
  const last = turns.at(-1);
  const forgotten = turns.length - replayable(turns).length;
  const [draft, setDraft] = useState('');
  const body = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const [, serverName] = route.path;

  useLayoutEffect(() => {
    if (atEnd.current) body.current?.scrollTo(0, body.current.scrollHeight);
  }, [turns, idle]);

  const ask = (question: string): void => {
    atEnd.current = true;
    void chat.ask(question, serverName ? { serverName, ...absoluteRange(route) } : undefined);
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (chat.busy || !draft.trim()) return;
    ask(draft.trim());
    setDraft('');
  };

  return (
    <>
      <div
        ref={body}
        class="chat-body"
        role="log"
        aria-busy={chat.busy}
        onScroll={({ currentTarget: box }) => {
          atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
        }}
      >
        {history.loading && <p class="muted">Loading the conversation…</p>}
        {history.problem && (
          <div class="turn">
            <Problem>{`The earlier conversation could not be loaded. ${history.problem}`}</Problem>
            <button type="button" class="button again" disabled={!idle} onClick={chat.loadHistory}>
              Load it again
            </button>
          </div>
        )}
        {!last && idle && !history.problem && (
          <Empty icon="chat" title="Ask about your servers">
            <p>
              The doctor reads logs, metrics and health. It changes nothing without your approval. A conversation is
              kept for a day.
            </p>
            {suggestions(serverName).map((question) => (
              <button key={question} type="button" class="button" onClick={() => ask(question)}>
                {question}
              </button>
            ))}
          </Empty>
        )}
        {turns.map((turn, index) => (
          <Fragment key={index}>
            {index > 0 && index === forgotten && (
              <p class="muted forgotten">The doctor no longer remembers the turns above.</p>
            )}
            <TurnView
              turn={turn}
              running={chat.busy && turn === last}
              askAgain={idle && (turn === last || turn.unsent) ? () => ask(turn.question) : undefined}
            />
          </Fragment>
        ))}
        <ProposedActions turns={turns.length} busy={chat.busy} />
        {last && idle && (
          <button type="button" class="button quiet start-over" onClick={chat.startOver}>
            <Icon name="plus" />
            New conversation
          </button>
        )}
      </div>
      <form class="composer" onSubmit={submit}>
        <textarea
          aria-label="Your question"
          placeholder={serverName ? `Ask about ${serverName}` : 'Ask about your servers'}
          rows={1}
          maxLength={MAX_QUESTION_LENGTH}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          // While composing Korean or Japanese, Enter only confirms a character.
          onKeyDown={(event) => event.key === 'Enter' && !event.shiftKey && !event.isComposing && submit(event)}
        />
        {/* Not in Send's place, where the second half of a double-click would hit it. */}
        {chat.busy && (
          <button type="button" class="button square" aria-label="Stop" onClick={chat.stop}>
            <Icon name="stop" />
          </button>
        )}
        <button type="button" class="button primary square" aria-label="Send" disabled={chat.busy} onClick={submit}>
          <Icon name="send" />
        </button>
      </form>
    </>
  );
}

function TurnView({ turn, running, askAgain }: { turn: ShownTurn; running: boolean; askAgain?(): void }): VNode {
  return (
    <article class="turn">
      <p class="question">{turn.question}</p>
      {turn.tools.map(({ id, label, state }) => (
        <p key={id} class="tool-call" title={state}>
          {state === 'running' && running ? (
            <i class="spinner" />
          ) : (
            <Icon name={state === 'done' ? 'check' : 'close'} />
          )}
          <span>{label}</span>
        </p>
      ))}
      {turn.answer && <Markdown text={turn.answer} />}
      {running && <p class="muted working">Working…</p>}
      {turn.problem && <Problem>{turn.problem}</Problem>}
      {turn.problem && askAgain && (
        <button type="button" class="button again" onClick={askAgain}>
          Ask again
        </button>
      )}
    </article>
  );
}

/** Cards for the open actions, and for those that ended during this turn. `turns` counts the questions so far. */
function ProposedActions({ turns, busy }: { turns: number; busy: boolean }): VNode | null {
  /** For each action, the turn in which it was last seen open. The next question clears its outcome. */
  const seenOpen = useRef(new Map<string, number>()).current;
  const end = useRef<HTMLDivElement>(null);
  const [hasOpen, setHasOpen] = useState(false);
  const { data, reload } = useResource<{ actions: ActionView[] }>('actions', busy || hasOpen ? 1000 : undefined);
  const all = data?.actions ?? [];
  useEffect(() => setHasOpen(all.some(isOpen)), [data]);
  for (const { id } of all.filter(isOpen)) seenOpen.set(id, turns);
  // Oldest first, so that a new card never takes the place of one that is about to be clicked.
  const shown = all.filter(({ id }) => seenOpen.get(id) === turns).reverse();
  const hasCards = shown.length > 0;
  useEffect(() => void end.current?.scrollIntoView({ block: 'nearest' }), [hasCards]);
  return hasCards ? (
    <div ref={end} class="stack actions">
      {shown.map((action) => (
        <ActionCard key={action.id} action={action} admin reload={reload} />
      ))}
    </div>
  ) : null;
}
