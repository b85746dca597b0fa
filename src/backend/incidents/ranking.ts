import { sortByKeys } from '../../common/sort-by-keys.js';
import { MINUTE_MS } from '../../common/time.js';
import { activeUntil, type Detection, isEffect, roleRank } from './incident.js';
import { RULES } from './rules.js';

/** Incidents that begin within this of one another are one wave. What went quiet before the latest wave did not cause it. */
const WAVE_MS = 45_000;

/** Waves within this of one another are one trouble: on a server, and across servers. */
const TROUBLE_MS = { server: 10 * MINUTE_MS, fleet: 2 * MINUTE_MS };

const onsetOf = ({ worsenedAt, start }: Detection): number => worsenedAt ?? start;

/** Whether it makes the verdict "down". */
export function isDown({ kind, severity, count }: Detection): boolean {
  return (
    severity === 'critical' && (kind === 'down' || kind === 'stopped' || (kind === 'restart' && count === undefined))
  );
}

function isSlight({ kind, severity, count = 0, noAlert }: Detection, fewerThan: number): boolean {
  return (
    severity === 'warning' && ((noAlert === true && kind !== 'stopped') || (kind === 'errors' && count < fewerThan))
  );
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
  const [waveStart] =
    chain(
      incidents.filter((incident) => !isSlight(incident, slightBelow)),
      WAVE_MS,
    ).at(-1) ?? [];
  const isOver = (incident: T): boolean =>
    waveStart !== undefined && activeUntil(incident) < onsetOf(waveStart) - WAVE_MS;
  return [incidents.filter((incident) => !isOver(incident)), incidents.filter(isOver)].flatMap((part) =>
    sortByKeys(chain(part, gapMs), (trouble) => [
      +!trouble.some(isDown),
      +trouble.every((incident) => isSlight(incident, slightBelow)),
      -onsetOf(trouble.at(-1) as T),
    ]),
  );
}

/** An access log's line about a failure is written just before or after the trace that explains it. */
const beganAt = ({ start, memo }: Detection): number => start - (memo?.hasTrace ? 5000 : 0);

/** One server's incidents, cause first. Those that are only noted go last. */
export function rankIncidents<T extends Detection>(incidents: T[]): T[] {
  const counting = incidents.filter(({ severity }) => severity !== 'info');
  const causes = toTroubles(counting, TROUBLE_MS.server, RULES.errors.returnCount).flatMap((trouble) =>
    sortByKeys(trouble, (incident) => [
      +(incident.kind === 'warnings'),
      roleRank(incident),
      // A full disk explains the error that says so.
      +(incident.kind === 'errors'),
      beganAt(incident),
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
  return role === 'unseen' ? 3 : isEffect(incident) ? 2 : 1;
}

/** Several servers' incidents that count, as troubles that began together, each with its likeliest origin first. */
export function rankAcrossServers<T extends Detection>(incidents: T[], serverNameOf: (incident: T) => string): T[][] {
  const { oneOffCount } = RULES.errors;
  return toTroubles(incidents, TROUBLE_MS.fleet, oneOffCount).map((trouble) => {
    // An error about a refused connection usually names the host that refused.
    const accusers = new Map<string, Set<string>>();
    for (const incident of trouble.filter(isEffect)) {
      for (const word of incident.evidence
        .join(' ')
        .toLowerCase()
        .match(/(?<![\w-]|\w\/|\s\/)[a-z][\w-]*/g) ?? []) {
        if (word !== serverNameOf(incident).toLowerCase())
          accusers.set(word, (accusers.get(word) ?? new Set()).add(serverNameOf(incident)));
      }
    }
    const accuses = (name: string): boolean => names.some((other) => accusers.get(other)?.has(name));
    const names = [...new Set(trouble.map((incident) => serverNameOf(incident).toLowerCase()))];
    const blame = new Map(
      [...new Set(trouble.map(serverNameOf))].map((name) => [name, +accusers.has(name.toLowerCase()) - +accuses(name)]),
    );
    return sortByKeys(trouble, (incident) => [
      +isSlight(incident, oneOffCount),
      distanceFromOrigin(incident),
      -(blame.get(serverNameOf(incident)) ?? 0),
      beganAt(incident),
      -(incident.count ?? 0),
    ]);
  });
}

/** The deploy that came just before an incident began, if any. */
export function deployBefore<T extends Detection>({ start, kind }: Detection, incidents: T[]): T | undefined {
  return incidents.findLast(
    // A start is logged when it is complete, which can be after its first error.
    (other) =>
      other.kind === 'deploy' &&
      kind !== 'deploy' &&
      other.start <= start + 5000 &&
      start - other.start <= RULES.deploy.blameMs,
  );
}
