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

/** The closing quote is missing where a record was cut. */
const QUOTED = /"((?:[^"\\\n]|\\.)*)("?)/g;
const ESCAPE = /\\(?:["\\/nrt]|u[\da-fA-F]{4})/g;

/** Sets a trace that JSON or logfmt holds in a string, or in an array of frames, on lines of its own. */
function unfoldTraces(message: string): string {
  const unfolded = message.replace(QUOTED, (whole, inside: string, closing: string) => {
    const text = inside.replace(ESCAPE, (sequence) => JSON.parse(`"${sequence}"`));
    return text.split('\n').some((line) => parseFrame(line)) ? `"\n${text.trimEnd()}\n${closing}` : whole;
  });
  return unfolded.replace(/\n", ?"\n/g, '\n');
}

/** A whole record, with the application's frames marked and those of libraries dimmed. */
export function Trace({ message, render = breakable }: { message: string; render?: RenderText }): VNode {
  return useMemo(
    () => (
      <CodeBlock text={message}>
        {unfoldTraces(message)
          .split(/\r?\n/)
          .map((line) => traceLine(line, render))}
      </CodeBlock>
    ),
    [message, render],
  );
}
