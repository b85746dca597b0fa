import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { belongsToApplication, parseFrame } from '../../log-text/grouping/frames.js';
import { CodeBlock } from './code-block.js';
import { breakable } from './text.js';

function traceLine(line: string): VNode {
  const frame = parseFrame(line);
  if (frame && belongsToApplication(frame)) {
    return (
      <mark class="trace-line" title="Your code">
        {breakable(line)}
      </mark>
    );
  }
  return <span class={frame ? 'trace-line library' : 'trace-line'}>{breakable(line)}</span>;
}

/** A whole record, with the application's frames marked and those of libraries dimmed. */
export function Trace({ message }: { message: string }): VNode {
  return useMemo(() => <CodeBlock text={message}>{message.split(/\r?\n/).map(traceLine)}</CodeBlock>, [message]);
}
