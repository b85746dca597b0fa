import type { ComponentChildren, VNode } from 'preact';
import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogEntry } from '../../backend/http/log-answer.js';
import { href, hrefWith, type Route } from '../route.js';
import { rangeParams } from '../server/range.js';
import { formatTime } from '../time.js';
import { levelTone } from '../ui/badges.js';
import { breakable } from '../ui/text.js';
import { Trace } from '../ui/trace.js';

const EXCERPT_LENGTH = 600;
/** How much of a line may come before a match, so that it still shows on a phone. */
const LEAD_LENGTH = 100;
const MAX_MARKS_IN_LINE = 50;

/** ASCII letters only, as in the search itself. Others can change their length. */
const fold = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** `render` is for the text between the matches. */
function withMarks(text: string, query: string, render: (part: string) => ComponentChildren): ComponentChildren {
  const parts: ComponentChildren[] = [];
  const [folded, wanted] = [fold(text), fold(query)];
  let from = 0;
  for (let marks = 0; query && marks < MAX_MARKS_IN_LINE; marks++) {
    const found = folded.indexOf(wanted, from);
    if (found < 0) break;
    parts.push(render(text.slice(from, found)), <mark class="match">{text.slice(found, found + query.length)}</mark>);
    from = found + query.length;
  }
  return [...parts, render(text.slice(from))];
}

/** The record's first line, or the stretch that holds the match. */
function excerpt(message: string, query: string): ComponentChildren {
  const found = Math.max(fold(message).indexOf(fold(query)), 0);
  const start = found > 0 ? Math.max(message.lastIndexOf('\n', found) + 1, found - LEAD_LENGTH) : 0;
  const [line = ''] = message.slice(start, found + query.length + EXCERPT_LENGTH).split('\n', 1);
  return [start > 0 && '… ', withMarks(line, query, String)];
}

interface LogEventProps {
  event: LogEntry;
  /** Undefined on the page of all servers. */
  name?: string;
  route: Route;
}

export function LogEvent({ event, name, route }: LogEventProps): VNode {
  const { id, at, level, message, source, group, serverName = name as string } = event;
  const { q = '', around } = route.params;
  const isCenter = around === String(id) && serverName === (name ?? route.params.serverName);
  const [open, setOpen] = useState(false);
  const row = useRef<HTMLDetailsElement>(null);
  const render = useCallback((line: string) => withMarks(line, q, breakable), [q]);

  useLayoutEffect(() => {
    if (isCenter) row.current?.scrollIntoView({ block: 'center' });
  }, [isCenter]);
  useLayoutEffect(() => {
    const match = row.current?.querySelector<HTMLElement>('pre .match');
    const text = match?.closest('pre');
    if (!match || !text) return;
    text.scrollTop = match.offsetTop - text.clientHeight / 2;
    match.scrollIntoView({ block: 'nearest' });
  }, [open]);

  return (
    <details
      ref={row}
      class={`log-event tone-${levelTone(level)}`}
      aria-current={isCenter || undefined}
      onToggle={(toggle) => setOpen(toggle.currentTarget.open)}
    >
      <summary class="row-link">
        <time class="muted">{formatTime(at)}</time>
        <b>{level}</b>
        <span class="clamp">
          {!name && <span class="server">{serverName} </span>}
          {excerpt(message, q)}
        </span>
      </summary>
      {open && (
        <div class="card-body">
          <Trace message={message} render={render} />
          <div class="row spread">
            <code class="muted">{source}</code>
            <nav class="row" aria-label="From this event">
              <a href={href(['servers', serverName, 'logs'], { around: id })}>Lines around it</a>
              <a href={href(['logs'], { around: id, serverName })}>On all servers</a>
              {source && source !== route.params.source && <a href={hrefWith(route, { source })}>Only this source</a>}
              {group && <a href={href(['servers', serverName], { ...rangeParams(route), group })}>Open its group</a>}
            </nav>
          </div>
        </div>
      )}
    </details>
  );
}
