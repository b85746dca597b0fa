import type { BackendContext } from '../context.js';
import { storable } from '../ingest/text.js';
import { chatHistory, saveChatTurn } from '../store/chat-history.js';
import { createToken, revokeToken } from '../store/tokens.js';
import { runClaude } from './claude-run.js';
import type { ChatEvent, ChatRequest } from './events.js';
import type { McpServers } from './mcp-config.js';
import { chatInstructions, chatPrompt } from './prompt.js';

const TIME_LIMIT_MS = 120_000;

interface Turn {
  request: ChatRequest;
  furtherServers: McpServers;
  signal: AbortSignal;
  onEvent(event: ChatEvent): void;
}

/** Answers one question, and remembers it if that went well. Gives the closing `done` or `error`. */
export async function takeTurn(
  context: BackendContext,
  { request, furtherServers, signal, onEvent }: Turn,
): Promise<ChatEvent> {
  const { store, options } = context;
  const now = context.now();
  const timeoutMs = options.chatTimeoutMs ?? TIME_LIMIT_MS;
  const history = await chatHistory(store, request.sessionId, now);
  // The expiry covers a backend that dies before it can revoke.
  const { id, token } = await createToken(store, {
    role: 'read',
    name: 'chat',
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
    if (closing.type === 'done') {
      await saveChatTurn(
        store,
        request.sessionId,
        { question: storable(request.message), answer: storable(answer) },
        now,
      );
    }
    return closing;
  } finally {
    await revokeToken(store, id);
  }
}
