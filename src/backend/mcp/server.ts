import { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
import { Counter, Histogram } from 'prom-client';
import { errorMessage, UserError } from '../../common/errors.js';
import { clip } from '../../common/format.js';
import type { BackendContext } from '../context.js';
import { ApiError } from '../http/api-error.js';
import type { TokenInfo } from '../store/tokens.js';
import { SERVER_INFO, SERVER_OPTIONS, TOOL_PREFIX } from './identity.js';
import { ANSWER_BUDGET } from './text/layout.js';
import { TOOLS } from './tools/index.js';
import type { Tool, ToolCall } from './tools/tool.js';
import { registerTriagePrompt } from './triage-prompt.js';

type ToolOutcome = 'ok' | 'refused' | 'failed';

/** The protocol is stateless, so each request gets a server of its own, for its caller. */
export function mcpServerFactory(context: BackendContext): (caller: TokenInfo) => McpServer {
  const registers = [context.telemetry];
  const calls = new Counter({
    name: 'server_doctor_tool_calls_total',
    help: 'MCP tool calls. The outcome is ok, refused (the caller can fix it) or failed.',
    labelNames: ['tool', 'outcome'],
    registers,
  });
  const durations = new Histogram({
    name: 'server_doctor_tool_duration_seconds',
    help: 'Time taken by MCP tool calls.',
    labelNames: ['tool'],
    registers,
  });

  return (caller) => {
    const server = new McpServer(SERVER_INFO, SERVER_OPTIONS);
    for (const tool of TOOLS) {
      server.registerTool(TOOL_PREFIX + tool.name, tool, async (args, { mcpReq }): Promise<CallToolResult> => {
        const stopTimer = durations.startTimer({ tool: tool.name });
        const { outcome, text } = await runTool(tool, args, {
          context,
          caller,
          now: context.now(),
          signal: mcpReq.signal,
        });
        stopTimer();
        calls.inc({ tool: tool.name, outcome });
        return { content: [{ type: 'text', text }], ...(outcome !== 'ok' && { isError: true }) };
      });
    }
    registerTriagePrompt(server);
    return server;
  };
}

async function runTool(
  tool: Tool,
  args: Record<string, unknown>,
  call: ToolCall,
): Promise<{ outcome: ToolOutcome; text: string }> {
  try {
    return { outcome: 'ok', text: await tool.answer(args, call) };
  } catch (error) {
    if (error instanceof UserError || (error instanceof ApiError && error.status < 500)) {
      return { outcome: 'refused', text: clip(error.message, ANSWER_BUDGET) };
    }
    if (!call.signal.aborted) call.context.log.error(`The tool ${tool.name} failed: ${errorMessage(error)}`);
    return {
      outcome: 'failed',
      text: "Server Doctor could not answer, which says nothing about the server. Try again; the backend's log has the cause.",
    };
  }
}
