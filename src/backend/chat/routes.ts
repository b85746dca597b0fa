import { Hono } from 'hono';
import { streamSSE } from 'hono/streaming';
import { Counter, Histogram, type Registry } from 'prom-client';
import { z } from 'zod';
import { errorMessage } from '../../common/errors.js';
import { SERVER_NAME_PATTERN } from '../../protocol/limits.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import { type BackendEnv, requireRole } from '../http/auth.js';
import { readJson, validate } from '../http/read-json.js';
import { time } from '../ingest/fields.js';
import { chatHistory } from '../store/chat-history.js';
import { type ChatEvent, chatError, MAX_QUESTION_LENGTH } from './events.js';
import { loadExtraServers } from './mcp-config.js';
import { answerQuestion } from './turn.js';

/** Concurrent runs on one replica. Each is a process of several hundred megabytes. */
const MAX_RUNS = 2;
/** Proxies close a connection that is silent for a minute. */
const KEEP_ALIVE_MS = 15_000;

const sessionId = z
  .string()
  .regex(/^[\w.:-]{1,128}$/, 'must be up to 128 letters, digits, dots, colons, dashes or underscores');
const requestSchema = z.object({
  sessionId,
  message: z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .max(MAX_QUESTION_LENGTH, `must be at most ${MAX_QUESTION_LENGTH} characters`),
  // Only a hint, so a wrong one is dropped.
  viewing: z
    .object({ serverName: z.string().regex(SERVER_NAME_PATTERN), since: time, until: time })
    .optional()
    .catch(undefined),
});

export function chatRoutes(context: BackendContext): Hono<BackendEnv> {
  const { options, log } = context;
  const extraServers = loadExtraServers(options.chatMcpConfig);
  const { runs, failures, duration } = createChatTelemetry(context.telemetry);
  const admin = requireRole(context, 'admin');
  let running = 0;

  return new Hono<BackendEnv>()
    .get('/api/chat/sessions/:id', admin, async (c) => {
      const conversation = {
        sessionId: validate(sessionId, c.req.param('id'), 'sessionId'),
        tokenId: c.get('caller').id,
      };
      return c.json(await chatHistory(context.store, conversation, context.now()));
    })
    .post('/api/chat/message', admin, async (c) => {
      if (!options.chat) {
        throw new ApiError(
          403,
          'Chat is off. Start the backend with --chat, or connect another MCP client with: server-doctor-forwarder token create',
        );
      }
      const request = await readJson(c, requestSchema);
      if (running >= MAX_RUNS)
        throw new ApiError(429, `${MAX_RUNS} questions are already being answered. Ask again when one has ended.`);
      running++;
      runs.inc();
      const stopTimer = duration.startTimer();

      c.header('X-Accel-Buffering', 'no');
      return streamSSE(c, async (stream) => {
        const onEvent = (event: ChatEvent): Promise<void> =>
          stream.writeSSE({ event: event.type, data: JSON.stringify(event) });
        const keepAlive = setInterval(() => stream.write(':\n\n'), KEEP_ALIVE_MS);
        const turn = { request, tokenId: c.get('caller').id, extraServers, signal: c.req.raw.signal, onEvent };
        const closing = await answerQuestion(context, turn).catch((error) => {
          if (!c.req.raw.signal.aborted) log.error(`Chat failed: ${errorMessage(error)}`);
          return chatError('internal', 'The backend could not finish this question. Its log says why.');
        });
        clearInterval(keepAlive);
        running--;
        stopTimer();
        if (closing.type === 'error') failures.inc({ reason: closing.code });
        await onEvent(closing);
      });
    });
}

function createChatTelemetry(registry: Registry): { runs: Counter; failures: Counter; duration: Histogram } {
  const registers = [registry];
  return {
    runs: new Counter({ name: 'server_doctor_chat_runs_total', help: 'Chat runs started', registers }),
    failures: new Counter({
      name: 'server_doctor_chat_failures_total',
      help: 'Chat runs that ended in an error',
      labelNames: ['reason'],
      registers,
    }),
    duration: new Histogram({
      name: 'server_doctor_chat_duration_seconds',
      help: 'Time that a chat run took',
      buckets: [1, 2, 5, 10, 20, 40, 80, 120],
      registers,
    }),
  };
}
