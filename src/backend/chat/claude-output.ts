import { z } from 'zod';
import { parseJson } from '../../common/parse-json.js';
import { cliFailure } from './advice.js';
import { type ChatEvent, chatError } from './events.js';
import { MAX_TURNS } from './lockdown.js';
import { OUR_SERVER, OUR_TOOL_PREFIX } from './mcp-config.js';

const MAX_ANSWER_LENGTH = 100_000;

const blockSchema = z.object({
  type: z.string(),
  id: z.string().default(''),
  name: z.string().default(''),
  input: z.record(z.string(), z.unknown()).default({}),
  tool_use_id: z.string().default(''),
  is_error: z.boolean().nullish(),
});

/** The lines that matter to us. Any other fails to parse, and is ignored. */
const lineSchema = z.discriminatedUnion('type', [
  z.discriminatedUnion('subtype', [
    z.object({
      type: z.literal('system'),
      subtype: z.literal('init'),
      mcp_servers: z.array(z.object({ name: z.string(), status: z.string() })),
    }),
    z.object({
      type: z.literal('system'),
      subtype: z.literal('api_retry'),
      error_status: z.number().nullish(),
      error: z.string().default(''),
    }),
  ]),
  z.object({
    type: z.literal('stream_event'),
    event: z.object({ delta: z.object({ type: z.literal('text_delta'), text: z.string() }) }),
  }),
  z.object({ type: z.literal(['assistant', 'user']), message: z.object({ content: z.array(blockSchema) }) }),
  z.object({
    type: z.literal('result'),
    subtype: z.string().default(''),
    is_error: z.boolean().default(false),
    result: z.string().nullish(),
    errors: z.array(z.string()).default([]),
  }),
]);

/** Turns the CLI's stream-json lines into chat events. */
export class ClaudeOutput {
  /** Why the CLI is retrying its request, while it is. Its retries can outlast our time limit. */
  retrying = '';
  #answerLength = 0;
  /** Whether there has been text since the last tool call. A "Let me look" before a call is not an answer. */
  #hasWords = false;
  #afterTool = false;

  read(text: string): ChatEvent[] {
    const line = lineSchema.safeParse(parseJson(text)).data;
    if (!line) return [];
    this.retrying = '';
    switch (line.type) {
      case 'system': {
        if (line.subtype === 'api_retry') {
          this.retrying = line.error_status ? `API Error: ${line.error_status} ${line.error}` : 'Connection error';
          return [];
        }
        const status = line.mcp_servers.find(({ name }) => name === OUR_SERVER)?.status ?? 'missing';
        if (status === 'connected') return [];
        // Going on would give a confident answer with no evidence behind it.
        const message = `The claude CLI could not connect to this backend's /mcp (${status}). Check that no firewall or managed Claude Code policy blocks it, and run \`claude update\`.`;
        return [chatError('mcp_unreachable', message)];
      }
      case 'stream_event':
        return [this.#text(line.event.delta.text)];
      case 'assistant':
      case 'user':
        return line.message.content.flatMap((block) => this.#toolActivity(block));
      case 'result':
        if (line.subtype === 'error_max_turns') {
          return [chatError('too_long', `No answer after ${MAX_TURNS} rounds of tool calls. Ask a narrower question.`)];
        }
        if (line.is_error) return [cliFailure('reported an error', line.result ?? line.errors.join(' '))];
        if (this.#hasWords) return [{ type: 'done' }];
        return line.result?.trim()
          ? [this.#text(line.result), { type: 'done' }]
          : [chatError('empty', 'The model gave an empty answer. Ask again, perhaps in other words.')];
    }
  }

  #text(delta: string): ChatEvent {
    const text = this.#afterTool && this.#answerLength > 0 ? `\n\n${delta}` : delta;
    this.#afterTool = false;
    this.#hasWords ||= /\S/.test(delta);
    this.#answerLength += text.length;
    if (this.#answerLength <= MAX_ANSWER_LENGTH) return { type: 'text', text };
    return chatError('too_long', 'The answer grew too long and was stopped. Ask a narrower question.');
  }

  #toolActivity(block: z.infer<typeof blockSchema>): ChatEvent[] {
    if (block.type === 'tool_result') return [{ type: 'tool_result', id: block.tool_use_id, failed: !!block.is_error }];
    if (block.type !== 'tool_use') return [];
    this.#afterTool = true;
    this.#hasWords = false;
    const name = block.name.replace(OUR_TOOL_PREFIX, '').replace(/^mcp__/, '');
    return [{ type: 'tool', id: block.id, name, input: block.input }];
  }
}
