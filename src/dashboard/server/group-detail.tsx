import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Diagnosis, ErrorGroupDetail } from '../../backend/diagnosis/types.js';
import { formatAgo, formatCount, formatRate } from '../../common/format.js';
import type { TimeRange } from '../../common/time.js';
import { serverPath } from '../api.js';
import { href, hrefWith, queryString, type Route } from '../route.js';
import { formatTime } from '../time.js';
import { Badge } from '../ui/badges.js';
import { Facts } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { Loaded } from '../ui/states.js';
import { breakable } from '../ui/text.js';
import { Trace } from '../ui/trace.js';
import { useResource } from '../use-resource.js';
import { GroupBadges, GroupTrend } from './group-list.js';
import { MuteButton } from './mute.js';
import { rangeParams } from './range.js';

const CONTEXT_MS = 30_000;

interface GroupDetailProps {
  name: string;
  groupId: string;
  route: Route;
  diagnosis: Diagnosis;
  now: number;
}

export function GroupDetail({ name, groupId, route, diagnosis, now }: GroupDetailProps): VNode {
  const { range, isPast } = diagnosis;
  const path = serverPath(name, `groups/${encodeURIComponent(groupId)}${queryString(rangeParams(route))}`);
  const detail = useResource<ErrorGroupDetail>(path, 10_000);
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    box.current?.focus({ preventScroll: true });
  }, []);

  return (
    <section ref={box} class="group-detail" aria-label="Error group" tabIndex={-1}>
      {/* The page itself says when it is stale. */}
      <Loaded resource={detail.data ? { ...detail, error: undefined } : detail}>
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
                    ...(isPast && group.count > 0
                      ? { 'Last seen in this range': formatTime(group.lastSeen, false) }
                      : { 'Last seen': formatAgo(group.lastSeen, now) }),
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
              {!detail.loading && <Sample key={path} name={name} samples={group.samples} range={range} />}
              <div class="row spread">
                <a href={href(['servers', name, 'logs'], { ...rangeParams(route), group: groupId })}>
                  Every occurrence
                </a>
                <MuteButton target={groupId} what="group" isMuted={group.muted} onChange={detail.reload} />
              </div>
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
  const before = baselinePerMinute ? `, was ${formatRate(baselinePerMinute)}` : '';
  return `${formatRate(perMinute)}${before}`;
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

interface SampleProps {
  name: string;
  samples: ErrorGroupDetail['samples'];
  range: TimeRange;
}

/** Keeps the sample that it first showed, so that the text does not change under the reader. */
function Sample({ name, samples, range }: SampleProps): VNode | null {
  // The page's range may be a few seconds older than the samples.
  const isInRange = ({ at }: { at: number }): boolean => at >= range.since && at <= range.until + CONTEXT_MS;
  const first = useRef<SampleProps['samples'][number] | undefined>(undefined);
  first.current ??= samples.find(isInRange) ?? samples[0];
  if (!first.current) return null;
  const { at, message } = first.current;
  return (
    <div class="sample">
      <p class="row spread">
        <span class="muted">
          At {formatTime(at)} {!isInRange(first.current) && <Badge tone="accent">Outside this range</Badge>}
        </span>
        <a href={href(['servers', name, 'logs'], { since: at - CONTEXT_MS, until: at + 1000 })}>Logs just before</a>
      </p>
      <Trace message={message} />
    </div>
  );
}
