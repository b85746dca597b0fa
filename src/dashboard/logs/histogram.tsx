import type { TargetedPointerEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LogAnswer } from '../../backend/http/log-answer.js';
import { formatCount, formatDuration } from '../../common/format.js';
import { floorTo } from '../../common/time.js';
import { href, hrefWith, type Route } from '../route.js';
import { formatTime } from '../time.js';

const MAX_SOURCES = 6;

/** The matches over time and by source. Dragging across the bars, or pressing one, narrows the range to them. */
export function Histogram({ answer, route }: { answer: LogAnswer; route: Route }): VNode | null {
  const [drag, setDrag] = useState<{ from: number; to: number } | undefined>(undefined);
  const { buckets = [], stepMs = 1, sources = [] } = answer.spread ?? {};
  if (!buckets[0]) return null;
  const start = Math.min(floorTo(answer.since || Infinity, stepMs), buckets[0].at);
  const bars = Math.floor((Math.max(answer.until, buckets.at(-1)?.at ?? 0) - start) / stepMs) + 1;
  const most = Math.max(...buckets.map(({ count }) => count));

  const barAt = ({ currentTarget, clientX }: TargetedPointerEvent<SVGSVGElement>): number => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return Math.min(Math.max(Math.floor((bars * (clientX - left)) / width), 0), bars - 1);
  };
  const press = (event: TargetedPointerEvent<SVGSVGElement>): void => {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setDrag({ from: barAt(event), to: barAt(event) });
  };
  const release = (event: TargetedPointerEvent<SVGSVGElement>): void => {
    if (!drag) return;
    const ends = [drag.from, barAt(event)].map((bar) => start + bar * stepMs);
    setDrag(undefined);
    location.assign(hrefWith(route, { since: Math.min(...ends), until: Math.max(...ends) + stepMs - 1 }));
  };

  return (
    <figure class="histogram">
      <svg
        viewBox={`0 0 ${bars} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Matches over time"
        onPointerDown={press}
        onPointerMove={(event) => drag && setDrag({ ...drag, to: barAt(event) })}
        onPointerUp={release}
        onPointerCancel={() => setDrag(undefined)}
      >
        {buckets.map(({ at, count }) => {
          const height = Math.max(count / most, 0.05);
          return (
            <rect key={at} x={(at - start) / stepMs + 0.08} y={1 - height} width={0.84} height={height}>
              <title>{`${formatCount(count)} from ${formatTime(at)}`}</title>
            </rect>
          );
        })}
        {drag && (
          <rect
            class="selection"
            x={Math.min(drag.from, drag.to)}
            width={Math.abs(drag.to - drag.from) + 1}
            height={1}
          />
        )}
      </svg>
      <figcaption class="row spread">
        <span>{formatTime(start, stepMs < 60_000)}</span>
        <span>
          Up to {formatCount(most)} in {formatDuration(stepMs)}
        </span>
        <span>{formatTime(answer.until, stepMs < 60_000)}</span>
      </figcaption>
      {sources.length > 1 && (
        <ul class="row" aria-label="Sources">
          {sources.slice(0, MAX_SOURCES).map(({ serverName, source, count }) => (
            <li key={`${serverName} ${source}`}>
              <a href={href(serverName ? ['servers', serverName, 'logs'] : route.path, { ...route.params, source })}>
                {[serverName, source?.split('/').at(-1)].filter(Boolean).join(' ') || 'No source'}
              </a>{' '}
              {formatCount(count)}
            </li>
          ))}
        </ul>
      )}
    </figure>
  );
}
