import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { parseMomentInUrl } from '../../common/moment.js';
import type { TimeRange } from '../../common/time.js';
import { MINUTE_MS } from '../../common/time.js';
import { DEFAULT_RANGE_MS } from '../../protocol/limits.js';
import { hrefWith, type Params, type Route } from '../route.js';
import { formatTime, zoneName } from '../time.js';
import { Choices } from '../ui/choices.js';
import { Field, Form, type FormValues } from '../ui/forms.js';
import { Icon } from '../ui/icon.js';

const PRESETS = ['5m', '15m', '1h', '6h', '24h', '7d'];

/** It is sent as no range at all: the verdict is then about now, whatever went unseen earlier in the hour. */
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

const hrefOfRange = (route: Route, since?: number | string, until?: number): string =>
  hrefWith(route, { since, until, around: undefined });

/** The presets, and a button that opens the from and to fields on a line below. */
export function RangePicker({ route }: { route: Route }): VNode {
  const { since, until, around } = route.params;
  const [editing, setEditing] = useState(false);
  const choices = PRESETS.map((name) => ({
    name,
    href: hrefOfRange(route, name === DEFAULT_PRESET ? undefined : name),
    chosen: !until && !around && name === (since || DEFAULT_PRESET),
  }));
  return (
    <>
      <div class="range-picker">
        <Choices label="Time range" look="segments" choices={choices} />
        <button type="button" class="button" aria-expanded={editing} onClick={() => setEditing(!editing)}>
          From, to
        </button>
      </div>
      {editing && <RangeForm key={`${since} ${until}`} route={route} close={() => setEditing(false)} />}
    </>
  );
}

/** As a `datetime-local` field has it: in the browser's zone, to the minute. */
function toFieldValue(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}

function RangeForm({ route, close }: { route: Route; close(): void }): VNode {
  const [shown] = useState(() => absoluteRange(route));
  async function show({ from = '', to }: FormValues): Promise<void> {
    const since = Date.parse(from);
    const until = to ? Date.parse(to) : undefined;
    if (since >= (until ?? Date.now())) throw new Error(`"From" must be earlier than ${to ? '"To"' : 'now'}.`);
    location.assign(hrefOfRange(route, since, until));
    close();
  }
  const field = { type: 'datetime-local', min: '1970-01-02T00:00', max: '9999-12-31T00:00' } as const;
  const to = route.params.until && toFieldValue(Math.ceil(shown.until / MINUTE_MS) * MINUTE_MS);
  return (
    <div class="card padded range-form">
      <Form submitLabel="Show" onSubmit={show}>
        <Field
          {...field}
          label="From"
          name="from"
          hint={zoneName()}
          required
          defaultValue={toFieldValue(shown.since)}
        />
        <Field {...field} label="To" name="to" hint="Empty for now" defaultValue={to} />
      </Form>
    </div>
  );
}

interface NoticeProps {
  route: Route;
  /** Whether the range is in the past by the backend's clock. Without it, the browser's clock decides. */
  isPast?: boolean;
  children?: ComponentChildren;
}

/** Keeps a link from last night from being read as the present. */
export function FixedRangeNotice({ route, isPast, children }: NoticeProps): VNode | null {
  const { params } = route;
  // A log search from 0 covers all that is kept.
  if (!params.until && [...PRESETS, '0'].includes(params.since || DEFAULT_PRESET)) return null;
  const { since, until } = absoluteRange(route);
  const lengthMs = until - since;
  const [from, to] = [since, until].map((time) => formatTime(time, lengthMs < 5 * MINUTE_MS));
  const wider = until + lengthMs < Date.now() ? until + lengthMs : undefined;
  return (
    <p class="notice range-notice tone-accent">
      <Icon name="info" />
      <span>
        {(isPast ?? until < Date.now()) ? (
          <b>{`Looking back at ${from} to ${to} ${zoneName()}.`}</b>
        ) : (
          `From ${from} ${zoneName()} to ${params.until ? to : 'now'}.`
        )}{' '}
        {children} <a href={hrefOfRange(route, Math.max(since - lengthMs, 1), wider)}>Zoom out</a>{' '}
        <a href={hrefOfRange(route)}>Show the last hour</a>
      </span>
    </p>
  );
}
