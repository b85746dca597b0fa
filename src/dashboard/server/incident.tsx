import type { ComponentChildren, TargetedMouseEvent, VNode } from 'preact';
import type { Diagnosis, Finding } from '../../backend/diagnosis/types.js';
import type { Severity } from '../../backend/incidents/incident.js';
import { formatDuration, formatRate, formatTimes } from '../../common/format.js';
import type { TimeRange } from '../../common/time.js';
import { MINUTE_MS } from '../../common/time.js';
import { href, hrefWith, type Route } from '../route.js';
import { formatSpan, formatTime } from '../time.js';
import { Badge, type Tone } from '../ui/badges.js';
import { Icon } from '../ui/icon.js';
import { breakable, sentence } from '../ui/text.js';
import { MuteButton, MutedBadge } from './mute.js';

const SEVERITY_TONES: Record<Severity, Tone> = { critical: 'down', warning: 'degraded', info: 'unknown' };
const ALERT_NAMES = { sent: 'Alerted', joined: 'Alerted with another' };

export function toneOf({ kind, severity, muted }: Finding): Tone | 'accent' {
  return kind === 'deploy' ? 'accent' : SEVERITY_TONES[muted ? 'info' : severity];
}

/** A deploy's two versions, without the source that its evidence opens with. */
export function versionsOf({ evidence: [line = ''], source }: Finding): string {
  return source && line.startsWith(`${source}: `) ? line.slice(source.length + 2) : line;
}

/** The incident's range, with a margin on both sides for comparison. An open incident's range goes on to now. */
function rangeAround({ start, end }: Finding, now: number): { since: number; until?: number } {
  const marginMs = Math.max(2 * MINUTE_MS, Math.round(((end ?? now) - start) / 4));
  return { since: start - marginMs, until: end !== null && end + marginMs < now ? end + marginMs : undefined };
}

interface ZoomLinkProps {
  incident: Finding;
  route: Route;
  now: number;
  children: ComponentChildren;
}

/** Narrows the page to the incident, and opens its error group if it has one. */
export function ZoomLink({ incident, route, now, children }: ZoomLinkProps): VNode {
  const link = hrefWith(route, { ...rangeAround(incident, now), group: incident.groupId });
  return (
    <a class="zoom-link" href={link} onClick={() => scrollTo(0, 0)}>
      {children}
    </a>
  );
}

function describeTimes({ start, end, lastAt, count }: Finding, now: number): string {
  if (end === null) {
    const last = count === undefined ? '' : `, last at ${formatTime(lastAt)}`;
    return `Since ${formatTime(start)} (${formatDuration(Math.max(now - start, 1000))})${last}`;
  }
  return end - start < 1000 ? `At ${formatTime(start)}` : `${formatSpan(start, end)} (${formatDuration(end - start)})`;
}

function describeCount({ count, perMinute, start, lastAt, groupId }: Finding, range: TimeRange): string | undefined {
  if (!count) return undefined;
  const isCut = groupId && (start < range.since || lastAt > range.until);
  const rate = perMinute && lastAt - start >= MINUTE_MS ? `, ${formatRate(perMinute)}` : '';
  return `${formatTimes(count)}${isCut ? ' in this range' : ''}${rate}`;
}

/** A click anywhere in a row follows its link, unless it was for another control or selected some text. */
function clickZoomLink({ target, currentTarget }: TargetedMouseEvent<HTMLElement>): void {
  if ((target as Element).closest('a, button') || getSelection()?.isCollapsed === false) return;
  currentTarget.querySelector<HTMLElement>('.zoom-link')?.click();
}

export function Evidence({ lines }: { lines: string[] }): VNode {
  return (
    <>
      {lines.map((line, index) => (
        <code key={index} class="evidence clamp">
          {breakable(line)}
        </code>
      ))}
    </>
  );
}

interface IncidentRowProps {
  incident: Finding;
  diagnosis: Diagnosis;
  route: Route;
  now: number;
}

export function IncidentRow({ incident, diagnosis, route, now }: IncidentRowProps): VNode {
  const { id, kind, severity, summary, evidence, source, groupId, muted, alert, afterDeploy, end, unseen } = incident;
  const { serverName, requestId, range, isPast, findings, earlier } = diagnosis;
  const tone = toneOf(incident);
  const counts = severity !== 'info';
  const target = groupId ?? String(id);
  const all = [...findings, ...earlier];
  const leadingError = all.find((one) => one.groupId && one.severity !== 'info' && !one.muted);
  const namesDeploy = afterDeploy && incident === all.find((one) => one.afterDeploy === afterDeploy);
  const lines = kind === 'deploy' ? [versionsOf(incident)] : evidence;
  const facts = [
    describeTimes(incident, now),
    describeCount(incident, range),
    !lines.some((line) => line.includes(source ?? '')) && source,
    afterDeploy && !namesDeploy && 'After the deploy',
    counts && (alert ? ALERT_NAMES[alert] : 'No alert'),
  ];
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the keyboard reaches the link inside.
    <li class={`finding row-link tone-${tone}`} onClick={clickZoomLink}>
      <Icon name={tone === 'unknown' || tone === 'accent' ? 'info' : unseen ? 'unknown' : tone} />
      <div>
        <p>
          <ZoomLink incident={incident} route={route} now={now}>
            {counts ? <b>{sentence(summary)}</b> : sentence(summary)}
          </ZoomLink>{' '}
          {isPast && end === null && <Badge tone={SEVERITY_TONES[severity]}>Still open</Badge>}{' '}
          {muted && <MutedBadge target={target} />}
        </p>
        <Evidence lines={lines} />
        {namesDeploy && (
          <p class="after-deploy">
            <Badge tone="accent">Just after a deploy</Badge> <code>{breakable(afterDeploy)}</code>
          </p>
        )}
        <div class="row spread about">
          <p class="muted">{facts.filter(Boolean).join(' · ')}</p>
          <div class="row">
            {counts && !unseen && (
              <a href={href(['servers', serverName, 'logs'], { ...rangeAround(incident, now), group: groupId })}>
                Logs
              </a>
            )}
            {requestId && incident === leadingError && (
              <a href={href(['logs'], { q: requestId, since: range.since - MINUTE_MS })}>
                Find request <code>{requestId}</code> on all servers
              </a>
            )}
            {(muted || (counts && end === null)) && <MuteButton target={target} isMuted={muted} />}
          </div>
        </div>
      </div>
    </li>
  );
}
