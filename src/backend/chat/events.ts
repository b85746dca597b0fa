// What both ends of POST /api/chat/message agree on. The browser imports this file too.
import { EventSourceParserStream } from 'eventsource-parser/stream';

export const MAX_QUESTION_LENGTH = 4000;

const MAX_REPLAYED_LENGTH = 24_000;
const MAX_REPLAYED_TURNS = 10;
const MAX_REPLAYED_ANSWER_LENGTH = 8000;

export interface ChatRequest {
  sessionId: string;
  message: string;
  /** The server on the asker's screen, which "this server" then means. */
  viewing?: { serverName: string; since: number; until: number };
}

export interface ChatTurn {
  question: string;
  answer: string;
  /** Why the answer is missing or not complete. */
  problem?: string;
}

/** What the model is shown of a conversation: the newest turns that fit the budget, oldest first. */
export function replayable(history: ChatTurn[]): ChatTurn[] {
  const kept: ChatTurn[] = [];
  let room = MAX_REPLAYED_LENGTH;
  for (const { question, answer: whole, problem } of history.slice(-MAX_REPLAYED_TURNS).reverse()) {
    const answer = whole.slice(0, MAX_REPLAYED_ANSWER_LENGTH);
    room -= question.length + answer.length;
    if (room < 0) break;
    kept.unshift({ question, answer, problem: problem && 'The answer was not completed.' });
  }
  return kept;
}

export type ChatFailureCode =
  | 'cli_missing'
  | 'login'
  | 'billing'
  | 'usage_limit'
  | 'overloaded'
  | 'proxy'
  | 'network'
  | 'empty'
  | 'cli_failed'
  | 'mcp_unreachable'
  | 'timeout'
  | 'too_long'
  | 'interrupted'
  | 'internal';

/** `type` is also the name of the server-sent event. A stream ends with one `done` or one `error`. */
export type ChatEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; id: string; name: string; input: Record<string, unknown> }
  | { type: 'tool_result'; id: string; failed: boolean }
  | { type: 'done' }
  | { type: 'error'; code: ChatFailureCode; message: string };

export function chatError(code: ChatFailureCode, message: string): ChatEvent {
  return { type: 'error', code, message };
}

/** Reads a reply to its last event. A stream that breaks off first ends in an `error` too. */
export async function readChatEvents(response: Response, onEvent: (event: ChatEvent) => void): Promise<void> {
  const reader = response.body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  for (;;) {
    const next = await reader?.read().catch(() => undefined);
    const event: ChatEvent = next?.value
      ? JSON.parse(next.value.data)
      : chatError('interrupted', 'The connection to the backend broke before the answer ended. Ask again.');
    onEvent(event);
    if (event.type === 'done' || event.type === 'error') return;
  }
}

/** One line for a tool call, such as `diagnose_server shop-api 15m`. */
export function describeToolCall(name: string, input: Record<string, unknown>): string {
  const values = Object.values(input).map((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
  return [name, ...values].join(' ').replace(/\s+/g, ' ').slice(0, 160);
}
