import type { VNode } from 'preact';
import type { TimeRange } from '../../backend/diagnosis/types.js';
import { parseMomentInUrl } from '../../common/moment.js';
import { DEFAULT_RANGE_MS } from '../../protocol/limits.js';
import { hrefWith, type Params, type Route } from '../route.js';
import { formatTime, zoneName } from '../time.js';
import { Choices } from '../ui/choices.js';
import { Icon } from '../ui/icon.js';

const PRESETS = ['15m', '1h', '6h', '24h', '7d'];
const DEFAULT_PRESET = '1h';

/** For the API and for links. `since` is a time, or a duration that the backend counts back on its own clock. */
export function rangeParams({ params }: Route): Params {
  return { since: params.since, until: params.until };
}

function readTime(text: string = ''): number | undefined {
  const moment = parseMomentInUrl(text, Date.now());
  return typeof moment === 'number' ? moment : undefined;
}

/** The range in times, by this browser's clock. */
export function absoluteRange({ params }: Route): TimeRange {
  const until = readTime(params.until) ?? Date.now();
  return { since: readTime(params.since) ?? until - DEFAULT_RANGE_MS, until };
}

export function RangePicker({ route }: { route: Route }): VNode {
  const { since, until, around } = route.params;
  const choices = PRESETS.map((name) => ({
    name,
    href: hrefWith(route, { since: name === DEFAULT_PRESET ? undefined : name, until: undefined, around: undefined }),
    chosen: !until && !around && name === (since || DEFAULT_PRESET),
  }));
  return <Choices label="Time range" look="segments" choices={choices} />;
}

/** Keeps a link from last night from being read as the present. */
export function FixedRangeNotice({ route }: { route: Route }): VNode | null {
  if (!Number(route.params.since) && !route.params.until) return null;
  const { since, until } = absoluteRange(route);
  const past = until < Date.now() - 1000;
  const seconds = until - since < 300_000;
  return (
    <p class="notice tone-unknown">
      <Icon name="info" />
      <span>
        {past
          ? `Looking back at ${formatTime(since, seconds)} to ${formatTime(until, seconds)}`
          : `Since ${formatTime(since, seconds)}`}{' '}
        {zoneName()}. <a href={hrefWith(route, { since: undefined, until: undefined })}>Show the last hour</a>
      </span>
    </p>
  );
}
