import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { hrefWith, type Route } from '../route.js';
import { Choices } from '../ui/choices.js';
import { Icon } from '../ui/icon.js';

const TYPING_PAUSE_MS = 300;
const LEVEL_CHOICES = { All: undefined, 'Info+': 'INFO', 'Warn+': 'WARN', Errors: 'ERROR' };

interface FiltersProps {
  route: Route;
  live: boolean;
  /** The live tail can get nothing: a request failed, or the forwarder is silent. */
  stalled: boolean;
  searchAgain(): void;
}

export function LogFilters({ route, live, stalled, searchAgain }: FiltersProps): VNode {
  const { level, group, source, not, pattern } = route.params;
  const [opened, setOpened] = useState(false);
  const showsMore = opened || Boolean(not || pattern);
  const levels = Object.entries(LEVEL_CHOICES).map(([name, value]) => ({
    name,
    href: hrefWith(route, { level: value }),
    chosen: level === value,
  }));
  const chips = Object.entries({ group: group && 'One group', source }).filter(([, text]) => text);
  const toggleLive = (): void =>
    location.replace(hrefWith(route, live ? { live: undefined } : { live: 1, until: undefined, around: undefined }));
  const field = { route, searchAgain, onFocus: () => setOpened(showsMore) };
  return (
    <search class="card log-filters">
      <div class="row spread">
        <TextFilter {...field} param="q" label="Search the logs" />
        {chips.map(([param, text]) => (
          <a key={param} class="button chip" href={hrefWith(route, { [param]: undefined })} title="Remove this filter">
            <span>{text}</span>
            <Icon name="close" />
          </a>
        ))}
        <Choices label="Level" look="segments" choices={levels} />
        {!showsMore && (
          <button type="button" class="button quiet" onClick={() => setOpened(true)}>
            More filters
          </button>
        )}
        <button type="button" class="button" aria-pressed={live} onClick={toggleLive}>
          <i class={stalled ? 'live-dot stalled' : 'live-dot'} />
          Live
        </button>
      </div>
      {showsMore && (
        <div class="row">
          <TextFilter {...field} param="not" prefix="not" label="Leave out a phrase" />
          <TextFilter {...field} param="pattern" prefix="re" label="Match an RE2 pattern" />
        </div>
      )}
    </search>
  );
}

interface TextFilterProps {
  route: Route;
  param: string;
  /** Tells the field from the others once its placeholder is gone. */
  prefix?: string;
  label: string;
  searchAgain(): void;
  onFocus(): void;
}

/** Searches after a pause in typing. Everything typed up to Enter is one step in the browser's history. */
function TextFilter({ route, param, prefix, label, searchAgain, onFocus }: TextFilterProps): VNode {
  const value = route.params[param] ?? '';
  const input = useRef<HTMLInputElement>(null);
  const state = useRef<{ route: Route; pause?: number; sent?: string; isEditing?: boolean }>({ route }).current;
  state.route = route;

  // The field follows the address, unless the address has just come from the field.
  useLayoutEffect(() => {
    if (value !== state.sent && input.current) {
      clearTimeout(state.pause);
      input.current.value = value;
      state.isEditing = false;
    }
    state.sent = undefined;
  }, [value]);
  useEffect(() => () => clearTimeout(state.pause), []);

  /** Returns whether the text was new. */
  const search = (): boolean => {
    clearTimeout(state.pause);
    const typed = input.current?.value ?? '';
    const text = param === 'pattern' ? typed : typed.trim();
    if (text === (state.route.params[param] ?? '')) return false;
    state.sent = text;
    const address = hrefWith(state.route, { [param]: text, ...(param === 'q' && { around: undefined }) });
    if (state.isEditing) location.replace(address);
    else location.assign(address);
    state.isEditing = true;
    return true;
  };
  const searchSoon = (): void => {
    clearTimeout(state.pause);
    state.pause = setTimeout(search, TYPING_PAUSE_MS);
  };
  const searchNow = (event: SubmitEvent): void => {
    event.preventDefault();
    if (!search()) searchAgain();
    state.isEditing = false;
  };
  return (
    <form class="search-field" onSubmit={searchNow}>
      {prefix ? <code>{prefix}</code> : <Icon name="search" />}
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        autocapitalize="off"
        spellcheck={false}
        maxLength={1000}
        onInput={searchSoon}
        onFocus={onFocus}
      />
    </form>
  );
}
