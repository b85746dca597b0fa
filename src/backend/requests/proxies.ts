import type { Detection } from '../incidents/incident.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import type { SourceHistory } from './history.js';

const PROXY = /nginx|haproxy|traefik|caddy|envoy|ingress|proxy|gateway|apache|httpd/i;

/** Higher for a log that is nearer to the users: a proxy's by its name or its lines, or else the one with more routes. */
export function frontRank({ source, routes }: SourceHistory): number {
  const isProxy = PROXY.test(source) || routes.some(({ shape }) => PROXY.test(shape));
  return (isProxy ? 10_000 : 0) + routes.filter(({ route }) => route !== OTHER_ROUTE).length;
}

const routesOf = ({ evidence }: Detection): string[] =>
  evidence.filter((line) => !line.startsWith('source: ')).flatMap((line) => line.split(': ', 1)[0]?.split(', ') ?? []);

/** A proxy shows the trouble of the app behind it on the same route. Traffic that stops is missed first in front. */
export function passesOn(incident: Detection, other: Detection): boolean {
  const ahead = Number(incident.memo?.front) - Number(other.memo?.front);
  if (incident.kind !== other.kind || !ahead) return false;
  if (incident.kind === 'traffic-stopped') return ahead < 0;
  return ahead > 0 && routesOf(incident).some((route) => routesOf(other).includes(route));
}
