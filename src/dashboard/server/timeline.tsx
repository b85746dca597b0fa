import type { VNode } from 'preact';
import type { Diagnosis, Finding } from '../../backend/diagnosis/types.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import type { Route } from '../route.js';
import { formatTime } from '../time.js';
import { useShowMore } from '../ui/show-more.js';
import { toneOf, versionsOf, ZoomLink } from './incident.js';

const FIRST_SHOWN = 8;

function labelOf(incident: Finding): string {
  const { kind, groupId, evidence, summary } = incident;
  if (kind === 'action') return `${evidence[0]?.split(':')[0]}: ${summary}`;
  return kind === 'deploy' ? `Deploy: ${versionsOf(incident)}` : (groupId && evidence[0]) || summary;
}

/** The incidents and deploys in the order in which they began, each with its stretch of the range. */
export function Timeline({ diagnosis, route, now }: { diagnosis: Diagnosis; route: Route; now: number }): VNode {
  const { findings, earlier, range, isPast } = diagnosis;
  const all = [...findings, ...earlier];
  const [first] = sortByKeys(all, ({ severity, start }) => [+(severity === 'info'), start]);
  const [shown, more] = useShowMore(
    sortByKeys(all, (one) => [+(one !== first), +(one.severity === 'info' && one.kind !== 'deploy')]),
    FIRST_SHOWN,
  );
  const placeOf = (time: number): number =>
    Math.min(Math.max((100 * (time - range.since)) / Math.max(range.until - range.since, 1), 0), 100);
  const deploys = all.filter(({ kind }) => kind === 'deploy');
  return (
    <section class="timeline" aria-label="Timeline">
      <h3 class="list-title">Timeline</h3>
      <ol>
        {sortByKeys(shown, ({ start }) => [start]).map((incident) => {
          const [from, to] = [placeOf(incident.start), placeOf(incident.end ?? range.until)];
          return (
            <li key={incident.id} class={`row-link tone-${toneOf(incident)}`}>
              <ZoomLink incident={incident} route={route} now={now}>
                <time>{formatTime(incident.start)}</time> {labelOf(incident)}
              </ZoomLink>
              <div class="lane">
                <i class={incident.unseen ? 'unseen' : undefined} style={{ '--from': `${from}%`, '--to': `${to}%` }} />
                {deploys.map(({ id, start }) => (
                  <i key={id} class="deploy" style={{ '--from': `${placeOf(start)}%` }} />
                ))}
              </div>
            </li>
          );
        })}
      </ol>
      <p class="row spread axis">
        <span>{formatTime(range.since, false)}</span>
        <span>{isPast ? formatTime(range.until, false) : 'now'}</span>
      </p>
      {more}
    </section>
  );
}
