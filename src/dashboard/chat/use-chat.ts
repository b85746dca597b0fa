import { useEffect, useRef, useState } from 'preact/hooks';
import {
  type ChatEvent,
  type ChatRequest,
  type ChatTurn,
  describeToolCall,
  readChatEvents,
} from '../../backend/chat/events.js';
import { errorMessage } from '../../common/errors.js';
import { request, requestJson } from '../api.js';
import { saved } from '../storage.js';

const savedSession = saved('sessionStorage', 'server-doctor-chat');

export interface ToolCall {
  id: string;
  label: string;
  state: 'running' | 'done' | 'failed';
}

export interface Turn extends ChatTurn {
  tools: ToolCall[];
  problem?: string;
}

export interface Chat {
  turns: Turn[];
  busy: boolean;
  ask(question: string, viewing: ChatRequest['viewing']): Promise<void>;
  stop(): void;
  startOver(): void;
}

function withEvent(turn: Turn, event: ChatEvent): Turn {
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
function newSessionId(): string {
  const id = crypto.getRandomValues(new Uint32Array(4)).join('-');
  savedSession.set(id);
  return id;
}

/** One conversation per tab. The backend keeps it, so it survives a reload. */
export function useChat(): Chat {
  const [turns, setTurns] = useState<Turn[]>([]);
  const [busy, setBusy] = useState(false);
  const running = useRef<AbortController | undefined>(undefined);
  const stop = (): void => running.current?.abort();

  useEffect(() => {
    const id = savedSession.get();
    if (id) {
      requestJson<ChatTurn[]>(`chat/sessions/${id}`).then(
        (history) => setTurns((asked) => [...history.map((turn) => ({ ...turn, tools: [] })), ...asked]),
        // The next question reports whatever is wrong.
        () => {},
      );
    }
    return stop;
  }, []);

  async function ask(question: string, viewing: ChatRequest['viewing']): Promise<void> {
    running.current = new AbortController();
    const { signal } = running.current;
    const change = (changed: (turn: Turn) => Turn): void => {
      if (!signal.aborted)
        setTurns((all) => all.map((turn, index) => (index === all.length - 1 ? changed(turn) : turn)));
    };
    setTurns((all) => [...all, { question, answer: '', tools: [] }]);
    setBusy(true);
    try {
      const body: ChatRequest = {
        sessionId: savedSession.get() ?? newSessionId(),
        message: question,
        viewing,
      };
      const response = await request('chat/message', { method: 'POST', body, signal });
      await readChatEvents(response, (event) => change((turn) => withEvent(turn, event)));
    } catch (error) {
      change((turn) => ({ ...turn, problem: errorMessage(error) }));
    }
    setBusy(false);
  }

  const startOver = (): void => {
    stop();
    savedSession.set(undefined);
    setTurns([]);
  };
  return { turns, busy, ask, stop, startOver };
}
