import { randomUUID } from 'node:crypto';
import { type ChatRequest, describeToolCall, readChatEvents } from '../backend/chat/events.js';
import { UserError } from '../common/errors.js';
import { printable } from '../common/format.js';
import { type ClientOptions, requestBackend } from './backend-connection.js';
import { printToStderr } from './output.js';

/** Longer than the backend's own time limit, whose error message is more useful. */
const TIMEOUT_MS = 150_000;

/** The answer goes to stdout as Markdown, and tool activity to stderr. */
export async function askCommand(words: string[], options: ClientOptions & { session?: string }): Promise<void> {
  const request: ChatRequest = { sessionId: options.session ?? randomUUID(), message: words.join(' ') };
  const response = await requestBackend(options, 'POST', '/api/chat/message', request, TIMEOUT_MS);
  let midLine = false;
  await readChatEvents(response, (event) => {
    if (event.type === 'text') {
      process.stdout.write(printable(event.text));
      midLine = !event.text.endsWith('\n');
      return;
    }
    if (midLine) process.stdout.write('\n');
    midLine = false;
    if (event.type === 'tool') printToStderr(`> ${describeToolCall(event.name, event.input)}`);
    if (event.type === 'error') throw new UserError(event.message);
  });
}
