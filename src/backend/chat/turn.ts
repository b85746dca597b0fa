import type { BackendContext } from '../context.js';
import { storable } from '../ingest/text.js';
import { addChatTurn, chatHistory, finishChatTurn } from '../store/chat-history.js';
import { createToken, revokeToken } from '../store/tokens.js';
import { INTERRUPTED, runClaude } from './claude-run.js';
import type { ChatEvent, ChatRequest } from './events.js';
import type { McpServers } from './mcp-config.js';
import { chatInstructions, chatPrompt } from './prompt.js';

const TIME_LIMIT_MS = 120_000;

interface Turn {
  request: ChatRequest;
  /** Of the asker. */
  tokenId: string;
  furtherServers: McpServers;
  signal: AbortSignal;
  onEvent(event: ChatEvent): void;
}

/** Answers one question, and remembers how that went. Gives the closing `done` or `error`. */
export async function takeTurn(
  context: BackendContext,
  { request, tokenId, furtherServers, signal, onEvent }: Turn,
): Promise<ChatEvent> {
  const { store, options } = context;
  const now = context.now();
  const timeoutMs = options.chatTimeoutMs ?? TIME_LIMIT_MS;
  const conversation = { sessionId: request.sessionId, tokenId };
  const history = await chatHistory(store, conversation, now);
  // Stored first, so that the question outlasts a reload or a crash.
  const asked = { question: storable(request.message), answer: '', problem: INTERRUPTED };
  const turnId = await addChatTurn(store, conversation, asked, now);
  // The expiry covers a backend that dies before it can revoke.
  const { id, token } = await createToken(store, {
    role: 'read',
    // The record of a proposed action shows it.
    name: `the chat of token ${tokenId}`,
    now,
    expiresAt: now + timeoutMs + 10_000,
  });
  try {
    let answer = '';
    const closing = await runClaude({
      claudePath: options.claudePath,
      model: options.chatModel,
      instructions: chatInstructions(context.publicUrl()),
      prompt: chatPrompt(request, history, now),
      mcpUrl: `${context.localUrl()}/mcp`,
      mcpToken: token,
      furtherServers,
      timeoutMs,
      signal,
      onEvent(event) {
        if (event.type === 'text') answer += event.text;
        onEvent(event);
      },
    });
    await finishChatTurn(store, turnId, storable(answer), closing.type === 'error' ? storable(closing.message) : null);
    return closing;
  } finally {
    await revokeToken(store, id);
  }
}
