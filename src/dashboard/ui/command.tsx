import { type Context, createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { DashboardStatus } from '../../backend/api-types.js';
import { CodeBlock } from './code-block.js';

export const CommandContext: Context<DashboardStatus['command']> = createContext<DashboardStatus['command']>(null);

/** A subcommand as it must be typed on the backend's machine. */
export function Command({ words }: { words: string }): VNode | null {
  const command = useContext(CommandContext);
  return command && <CodeBlock text={`${command.program} ${words} ${command.flags}`} />;
}
