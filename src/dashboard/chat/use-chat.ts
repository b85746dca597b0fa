import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import {
  type ChatEvent,
  type ChatRequest,
  type ChatTurn,
  describeToolCall,
  readChatEvents,
} from '../../backend/chat/events.js';
import { errorMessage } from '../../common/errors.js';
import { request, requestJson } from '../api.js';
import { storedValue } from '../storage.js';

interface ShownToolCall {
  id: string;
  label: string;
  state: 'running' | 'done' | 'failed';
}

export interface ShownTurn extends ChatTurn {
  tools: ShownToolCall[];
  /** The backend has not accepted the question, so it is not in the stored history. */
  unsent?: boolean;
}

export interface Chat {
  turns: ShownTurn[];
  busy: boolean;
  history: { loading: boolean; problem?: string };
  loadHistory(): void;
  ask(question: string, viewing: ChatRequest['viewing']): Promise<void>;
  stop(): void;
  startOver(): void;
}

function withEvent(turn: ShownTurn, event: ChatEvent): ShownTurn {
  switch (event.type) {
    case 'text':
      return { ...turn, answer: turn.answer + event.text };
    case 'tool':
      return {
        ...turn,
        tools: [...turn.tools, { id: event.id, label: describeToolCall(event.name, event.input), state: 'running' }],
      };
    case 'tool_result': {
      const state = event.failed ? 'failed' : 'done';
      return { ...turn, tools: turn.tools.map((tool) => (tool.id === event.id ? { ...tool, state } : tool)) };
    }
    case 'error':
      return { ...turn, problem: event.message };
    case 'done':
      return turn;
  }
}

/** `crypto.randomUUID` is missing on plain HTTP. */
const newSessionId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** One conversation per tab and token. The backend keeps it, so it survives a reload. */
export function useChat(tokenId: string): Chat {
  const session = useMemo(() => storedValue('sessionStorage', `server-doctor-chat-${tokenId}`), [tokenId]);
  const [turns, setTurns] = useState<ShownTurn[]>([]);
  const [busy, setBusy] = useState(false);
  const [history, setHistory] = useState<Chat['history']>({ loading: Boolean(session.get()) });
  const historyLoaded = useRef<Promise<void> | undefined>(undefined);
  const running = useRef<AbortController | undefined>(undefined);
  const stop = (): void => running.current?.abort();

  function loadHistory(): void {
    const id = session.get();
    if (!id) return;
    setHistory({ loading: true });
    historyLoaded.current = requestJson<ChatTurn[]>(`chat/sessions/${id}`).then(
      (stored) => {
        setTurns((shown) => [
          ...stored.map((turn) => ({ ...turn, tools: [] })),
          ...shown.filter(({ unsent }) => unsent),
        ]);
        setHistory({ loading: false });
      },
      (error) => setHistory({ loading: false, problem: errorMessage(error) }),
    );
  }
  useEffect(() => {
    loadHistory();
    return stop;
  }, []);

  async function ask(question: string, viewing: ChatRequest['viewing']): Promise<void> {
    // `busy` changes only with the next render, which a second key press can precede.
    if (running.current) return;
    running.current = new AbortController();
    const { signal } = running.current;
    const change = (changed: (turn: ShownTurn) => ShownTurn): void =>
      setTurns((all) => all.map((turn, index) => (index === all.length - 1 ? changed(turn) : turn)));
    setTurns((all) => [
      ...all.filter((turn) => !(turn.unsent && turn.question === question)),
      { question, answer: '', tools: [], unsent: true },
    ]);
    setBusy(true);
    try {
      // Wait for the history first, or it might include this question and show it twice.
      await historyLoaded.current;
      const body: ChatRequest = { sessionId: session.get() ?? newSessionId(), message: question, viewing };
      session.set(body.sessionId);
      const response = await request('chat/message', { method: 'POST', body, signal });
      change((turn) => ({ ...turn, unsent: false }));
      await readChatEvents(response, (event) => change((turn) => withEvent(turn, event)));
    } catch (error) {
      change((turn) => ({ ...turn, problem: errorMessage(error) }));
    }
    if (signal.aborted) change((turn) => ({ ...turn, problem: 'You stopped this answer before it was complete.' }));
    running.current = undefined;
    setBusy(false);
  }

  function startOver(): void {
    session.set(undefined);
    setTurns([]);
    setHistory({ loading: false });
  }
  return { turns, busy, history, loadHistory, ask, stop, startOver };
}
