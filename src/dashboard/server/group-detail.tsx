import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ErrorGroupDetail, TimeRange } from '../../backend/diagnosis/types.js';
import { formatAgo, formatCount, formatRate as rate } from '../../common/format.js';
import { serverPath } from '../api.js';
import { href, hrefWith, queryString, type Route } from '../route.js';
import { formatTime } from '../time.js';
import { Facts } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { Loaded } from '../ui/states.js';
import { breakable } from '../ui/text.js';
import { Trace } from '../ui/trace.js';
import { useResource } from '../use-resource.js';
import { GroupBadges, GroupTrend } from './group-list.js';
import { rangeParams } from './range.js';

const CONTEXT_MS = 30_000;

interface GroupDetailProps {
  name: string;
  groupId: string;
  route: Route;
  range: TimeRange;
  now: number;
}

export function GroupDetail({ name, groupId, route, range, now }: GroupDetailProps): VNode {
  const path = serverPath(name, `groups/${encodeURIComponent(groupId)}${queryString(rangeParams(route))}`);
  const detail = useResource<ErrorGroupDetail>(path, 10_000);
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    box.current?.focus({ preventScroll: true });
  }, []);

  return (
    <section ref={box} class="group-detail" aria-label="Error group" tabIndex={-1}>
      <Loaded resource={detail}>
        {(group) => (
          <div class="card">
            <header>
              <p class="row">
                <GroupBadges group={group} />
              </p>
              <a class="button quiet square" href={hrefWith(route, { group: undefined })} aria-label="Close this group">
                <Icon name="close" />
              </a>
            </header>
            <div class="card-body">
              <h3>{group.title}</h3>
              <Cause group={group} />
              <div class="group-figures">
                <Facts
                  facts={{
                    Count: describeCount(group),
                    Rate: describeRate(group),
                    'First seen': formatTime(group.firstSeen),
                    'Last seen': formatAgo(group.lastSeen, now),
                  }}
                />
                <div class="figure">
                  <GroupTrend group={group} bars={60} />
                  <p class="spread">
                    <span>{formatTime(range.since, false)}</span>
                    <span>{formatTime(range.until, false)}</span>
                  </p>
                </div>
              </div>
              <Sample name={name} samples={group.samples} />
              <a href={href(['servers', name, 'logs'], { ...rangeParams(route), group: groupId })}>Every occurrence</a>
            </div>
          </div>
        )}
      </Loaded>
    </section>
  );
}

function describeCount({ count, totalCount }: ErrorGroupDetail): string {
  return totalCount > count ? `${formatCount(count)} (${formatCount(totalCount)} in all)` : formatCount(count);
}

function describeRate({ perMinute, baselinePerMinute }: ErrorGroupDetail): string {
  const before = baselinePerMinute ? `, was ${rate(baselinePerMinute)}` : '';
  return `${rate(perMinute)}${before}`;
}

function Cause({ group: { rootCause, appFrame } }: { group: ErrorGroupDetail }): VNode | null {
  const known = Object.entries({ 'Root cause': rootCause, 'In your code': appFrame }).filter(([, text]) => text);
  if (known.length === 0) return null;
  return (
    <dl class="cause">
      {known.map(([label, text]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <code>{breakable(text ?? '')}</code>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Keeps the sample that it first showed, so that the text does not change under the reader. */
function Sample({ name, samples }: { name: string; samples: ErrorGroupDetail['samples'] }): VNode | null {
  const first = useRef(samples[0]);
  first.current ??= samples[0];
  if (!first.current) return null;
  const { at, message } = first.current;
  return (
    <div class="sample">
      <p class="row spread">
        <span class="muted">At {formatTime(at)}</span>
        <a href={href(['servers', name, 'logs'], { since: at - CONTEXT_MS, until: at + 1000 })}>Logs just before</a>
      </p>
      <Trace message={message} />
    </div>
  );
}
