import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { BackendContext } from '../../context.js';
import type { TokenInfo } from '../../store/tokens.js';

export interface ToolCall {
  context: BackendContext;
  caller: TokenInfo;
  now: number;
  signal: AbortSignal;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  /** Without the prefix. */
  name: string;
  title: string;
  description: string;
  inputSchema: Input;
  annotations: ToolAnnotations;
  /** Markdown. Only the message of a UserError or an ApiError reaches the model. */
  answer(args: z.output<Input>, call: ToolCall): Promise<string>;
}

type Definition<Shape extends z.ZodRawShape> = Omit<Tool<z.ZodObject<Shape>>, 'inputSchema' | 'annotations'> & {
  input: Shape;
  writes?: boolean;
};

export function defineTool<Shape extends z.ZodRawShape>({ input, writes, ...tool }: Definition<Shape>): Tool {
  return {
    ...tool,
    inputSchema: z.strictObject(input),
    annotations: {
      title: tool.title,
      readOnlyHint: !writes,
      destructiveHint: false,
      idempotentHint: !writes,
      openWorldHint: false,
    },
  };
}

/** A suggested follow-up call, written as the model would make it. */
export function suggestCall(name: string, args: Record<string, string | undefined>): string {
  return `\`${name} ${JSON.stringify(Object.fromEntries(Object.entries(args).filter(([, value]) => value)))}\``;
}
