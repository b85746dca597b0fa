import { sortByKeys } from '../../common/sort-by-keys.js';
import { MINUTE_MS } from '../../common/time.js';
import { passesOn } from '../requests/proxies.js';
import { activeUntil, type Detection, isEffect, roleRank } from './incident.js';
import { RULES } from './rules.js';

/** Incidents that begin within this of one another are one wave. What went quiet before the latest wave did not cause it. */
const WAVE_MS = 45_000;

/** Waves within this of one another are one trouble: on a server, and across servers. */
const TROUBLE_MS = { server: 10 * MINUTE_MS, fleet: 2 * MINUTE_MS };

export const onsetOf = ({ worsenedAt, start }: Detection): number => worsenedAt ?? start;

/** Whether it makes the verdict "down". */
export function isDown({ kind, severity, count }: Detection): boolean {
  const isDead = kind === 'restart' && count === undefined;
  return severity === 'critical' && (kind === 'down' || kind === 'stopped' || isDead);
}

function isSlight({ kind, severity, count = 0, noAlert }: Detection, fewerThan: number): boolean {
  const isRare = kind === 'errors' && count < fewerThan;
  return severity === 'warning' && (isRare || (noAlert === true && kind !== 'stopped'));
}

/** Cuts incidents into runs in which each begins within `gapMs` of the one before. */
function chain<T extends Detection>(incidents: T[], gapMs: number): T[][] {
  const runs: T[][] = [];
  let previous = -Infinity;
  for (const incident of incidents.toSorted((a, b) => onsetOf(a) - onsetOf(b))) {
    if (onsetOf(incident) - previous > gapMs) runs.push([]);
    runs.at(-1)?.push(incident);
    previous = onsetOf(incident);
  }
  return runs;
}

/** Incidents that count, as troubles that began together: the current one first, and the leftovers of earlier ones last. */
function toTroubles<T extends Detection>(incidents: T[], gapMs: number, slightBelow: number): T[][] {
  const notable = incidents.filter((incident) => !isSlight(incident, slightBelow));
  const [waveStart] = chain(notable, WAVE_MS).at(-1) ?? [];
  const isOver = (incident: T): boolean =>
    waveStart !== undefined && activeUntil(incident) < onsetOf(waveStart) - (isEffect(incident) ? 5000 : WAVE_MS);
  return [incidents.filter((incident) => !isOver(incident)), incidents.filter(isOver)].flatMap((part) =>
    sortByKeys(chain(part, gapMs), (trouble) => [
      +!trouble.some(isDown),
      +trouble.every((incident) => isSlight(incident, slightBelow)),
      -onsetOf(trouble.at(-1) as T),
    ]),
  );
}

/** One server's incidents, cause first. Those that are only noted go last. */
export function rankIncidents<T extends Detection>(incidents: T[]): T[] {
  const counting = incidents.filter(({ severity }) => severity !== 'info');
  const causes = toTroubles(counting, TROUBLE_MS.server, RULES.errors.returnCount).flatMap((trouble) =>
    sortByKeys(trouble, (incident) => [
      +(incident.kind === 'warnings'),
      roleRank(incident),
      // A full disk explains the error that says so.
      +(incident.kind === 'errors'),
      // Requests that never came say less about this server than those that did.
      +(incident.kind === 'traffic-stopped'),
      // An access log's line about a failure is written just before or after the trace that explains it.
      incident.start - (incident.memo?.hasTrace ? 5000 : 0),
      -(incident.count ?? 0),
    ]),
  );
  const noted = incidents.filter(({ severity }) => severity === 'info');
  return [...causes, ...sortByKeys(noted, ({ kind, start }) => [+(kind === 'warnings'), -start])];
}

/** From the least to the most likely to be only an effect of another server's trouble. */
function distanceFromOrigin(incident: Detection): number {
  const { role, kind } = incident;
  if (role === 'stopped' || role === 'crashed' || kind === 'silent') return 0;
  // Requests that never came were stopped somewhere in front.
  return role === 'unseen' ? 4 : kind === 'traffic-stopped' ? 3 : isEffect(incident) ? 2 : 1;
}

/** Of a flood of errors, only the first are compared with one another. */
const MAX_ACCUSERS = 200;

/** An error about another server names its host, or quotes its error. Being named counts 1, and blaming others -1. */
function weighBlame<T extends Detection>(trouble: T[], serverNameOf: (incident: T) => string): Map<string, number> {
  const [accused, accusers] = [new Set<string>(), new Set<string>()];
  for (const incident of trouble.filter(isEffect)) {
    const text = incident.evidence.join(' ').toLowerCase();
    // Not the segments of a path, where "api" is no host.
    const hosts = new Set(text.match(/(?<![\w-]|\w\/|\s\/)[a-z][\w-]*/g));
    for (const other of trouble.filter((other) => serverNameOf(other) !== serverNameOf(incident))) {
      const own = other.kind === 'errors' && !other.memo?.hasTrace ? (other.evidence[0]?.toLowerCase() ?? '') : '';
      const isQuoted = own.length >= 20 && text.length > own.length + 10 && text.includes(own);
      const isNamed = isQuoted || hosts.has(serverNameOf(other).toLowerCase());
      if (isNamed) accused.add(serverNameOf(other));
      if (isNamed || passesOn(incident, other)) accusers.add(serverNameOf(incident));
    }
  }
  return new Map([...accused, ...accusers].map((name) => [name, +accused.has(name) - +accusers.has(name)]));
}

/** Several servers' incidents that count, as troubles that began together, each with its likeliest origin first. */
export function rankAcrossServers<T extends Detection>(incidents: T[], serverNameOf: (incident: T) => string): T[][] {
  const { oneOffCount } = RULES.errors;
  return toTroubles(incidents, TROUBLE_MS.fleet, oneOffCount).map((trouble) => {
    const blame = weighBlame(trouble.slice(0, MAX_ACCUSERS), serverNameOf);
    return sortByKeys(trouble, (incident) => [
      +isSlight(incident, oneOffCount),
      distanceFromOrigin(incident),
      -(blame.get(serverNameOf(incident)) ?? 0),
      // A failed request is logged at about the same time as the error behind it.
      incident.start + (incident.role === 'symptom' ? 5000 : 0),
      -(incident.count ?? 0),
    ]);
  });
}

/** The deploy that came just before an incident began, if any. */
export function deployBefore<T extends Detection>(incident: Detection, incidents: T[]): T | undefined {
  if (incident.role === 'unseen' || incident.kind === 'disk' || incident.kind === 'certificate') return undefined;
  const isFile = (source: string): boolean => !/^(?:container|journal):/.test(source);
  // A container's or unit's service may log to a file, and any service's failure shows in its proxy.
  const mayConcern = ({ source }: T): boolean =>
    isEffect(incident) ||
    !source ||
    !incident.source ||
    source === incident.source ||
    isFile(source) !== isFile(incident.source);
  // A start is logged when it is complete, which can be after its first error.
  const isJustBefore = ({ start }: T): boolean =>
    start <= incident.start + 5000 && incident.start - start <= RULES.deploy.blameMs;
  return incidents.findLast((other) => other.kind === 'deploy' && isJustBefore(other) && mayConcern(other));
}
