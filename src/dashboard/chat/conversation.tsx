import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MAX_QUESTION_LENGTH } from '../../backend/chat/events.js';
import type { Route } from '../route.js';
import { absoluteRange } from '../server/range.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { Empty, Problem } from '../ui/states.js';
import { type Turn, useChat } from './use-chat.js';

function suggestions(serverName: string | undefined): string[] {
  return serverName
    ? [`What is wrong with ${serverName}?`, 'What happened first?', 'Is memory growing?']
    : ['Is anything wrong?', 'Which server has new errors?'];
}

export function Conversation({ route }: { route: Route }): VNode {
  const chat = useChat();
  const [draft, setDraft] = useState('');
  const body = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const [, serverName] = route.path;

  useLayoutEffect(() => {
    if (atEnd.current) body.current?.scrollTo(0, body.current.scrollHeight);
  }, [chat.turns]);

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
        {chat.turns.length === 0 && (
          <Empty icon="chat" title="Ask about your servers">
            <p>The doctor reads logs, metrics and health. It cannot change anything.</p>
            {suggestions(serverName).map((question) => (
              <button key={question} type="button" class="button" onClick={() => ask(question)}>
                {question}
              </button>
            ))}
          </Empty>
        )}
        {chat.turns.map((turn, index) => (
          <TurnView key={index} turn={turn} running={chat.busy && index === chat.turns.length - 1} />
        ))}
        {chat.turns.length > 0 && !chat.busy && (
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
        <button
          type="button"
          class="button primary square"
          aria-label={chat.busy ? 'Stop' : 'Send'}
          onClick={chat.busy ? chat.stop : submit}
        >
          <Icon name={chat.busy ? 'stop' : 'send'} />
        </button>
      </form>
    </>
  );
}

function TurnView({ turn, running }: { turn: Turn; running: boolean }): VNode {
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
    </article>
  );
}
