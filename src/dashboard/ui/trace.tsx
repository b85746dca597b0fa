import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { belongsToApplication, parseFrame } from '../../log-text/grouping/frames.js';
import { CodeBlock } from './code-block.js';
import { breakable } from './text.js';

type RenderText = (text: string) => ComponentChildren;

function traceLine(line: string, render: RenderText): VNode {
  const frame = parseFrame(line);
  if (frame && belongsToApplication(frame)) {
    return (
      <mark class="trace-line" title="Your code">
        {render(line)}
      </mark>
    );
  }
  return <span class={frame ? 'trace-line library' : 'trace-line'}>{render(line)}</span>;
}

/** A whole record, with the application's frames marked and those of libraries dimmed. */
export function Trace({ message, render = breakable }: { message: string; render?: RenderText }): VNode {
  return useMemo(
    () => <CodeBlock text={message}>{message.split(/\r?\n/).map((line) => traceLine(line, render))}</CodeBlock>,
    [message, render],
  );
}
