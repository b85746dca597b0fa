import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LogList } from '../../backend/dashboard/types.js';
import { formatTime } from '../time.js';
import { levelTone } from '../ui/badges.js';
import { Trace } from '../ui/trace.js';

const EXCERPT_LENGTH = 600;
/** How much of a line may come before a match, so that it still shows on a phone. */
const LEAD_LENGTH = 100;

/** The record's first line, or the stretch that holds the match. */
function excerpt(message: string, query: string): ComponentChildren {
  // ASCII letters only, as in the search itself. Others can change their length.
  const fold = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  const restOfLine = (from: number): string => message.slice(from, from + EXCERPT_LENGTH).split('\n', 1)[0] ?? '';
  const found = query ? fold(message).indexOf(fold(query)) : -1;
  if (found < 0) return restOfLine(0);
  const start = Math.max(message.lastIndexOf('\n', found) + 1, found - LEAD_LENGTH);
  const end = found + query.length;
  return (
    <>
      {start > 0 && '… '}
      {message.slice(start, found)}
      <mark>{message.slice(found, end)}</mark>
      {restOfLine(end)}
    </>
  );
}

interface LogEventProps {
  event: LogList['events'][number];
  query: string;
  groupLink(group: string): string;
}

export function LogEvent({ event: { at, level, message, source, group }, query, groupLink }: LogEventProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details class={`log-event tone-${levelTone(level)}`} onToggle={(toggle) => setOpen(toggle.currentTarget.open)}>
      <summary class="row-link">
        <time class="muted">{formatTime(at)}</time>
        <b>{level}</b>
        <span class="clamp">{excerpt(message, query)}</span>
      </summary>
      {open && (
        <div class="card-body">
          <Trace message={message} />
          <p class="row spread">
            <code class="muted">{source}</code>
            {group && <a href={groupLink(group)}>Open its group</a>}
          </p>
        </div>
      )}
    </details>
  );
}
