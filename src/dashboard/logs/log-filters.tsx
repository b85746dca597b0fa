import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { hrefWith, type Route } from '../route.js';
import { Choices } from '../ui/choices.js';
import { Icon } from '../ui/icon.js';

const TYPING_PAUSE_MS = 300;
const LEVEL_CHOICES = { All: undefined, 'Info+': 'INFO', 'Warn+': 'WARN', Errors: 'ERROR' };

export function LogFilters({ route, live }: { route: Route; live: boolean }): VNode {
  const { q = '', level, group } = route.params;
  const input = useRef<HTMLInputElement>(null);
  const pause = useRef<number | undefined>(undefined);
  const latestRoute = useRef(route);
  latestRoute.current = route;

  // The field is the typist's while it has the focus, and otherwise follows the URL.
  useLayoutEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = q;
  }, [q]);
  useEffect(() => () => clearTimeout(pause.current), []);
  const searchSoon = (): void => {
    clearTimeout(pause.current);
    const search = (): void => location.replace(hrefWith(latestRoute.current, { q: input.current?.value }));
    pause.current = setTimeout(search, TYPING_PAUSE_MS);
  };

  const levels = Object.entries(LEVEL_CHOICES).map(([name, value]) => ({
    name,
    href: hrefWith(route, { level: value }),
    chosen: level === value,
  }));
  const toggleLive = (): void =>
    location.replace(hrefWith(route, live ? { live: undefined } : { live: 1, until: undefined }));
  return (
    <search class="row spread log-filters">
      <label>
        <Icon name="search" />
        <input
          ref={input}
          type="search"
          aria-label="Search the logs"
          placeholder="Search the logs"
          autocapitalize="off"
          spellcheck={false}
          maxLength={1000}
          onInput={searchSoon}
        />
      </label>
      {group && (
        <a class="button" href={hrefWith(route, { group: undefined })} title="Remove this filter">
          One group
          <Icon name="close" />
        </a>
      )}
      <Choices label="Level" look="segments" choices={levels} />
      <button type="button" class="button" aria-pressed={live} onClick={toggleLive}>
        <i class="live-dot" />
        Live
      </button>
    </search>
  );
}
