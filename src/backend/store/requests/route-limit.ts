import { groupBy } from '../../../common/group-by.js';
import { sum } from '../../../common/numbers.js';

/** Takes the requests of the routes that found no room, and those whose route is not known. */
export const OTHER_ROUTE = '(other)';

/** For each source. Paths that only ever answered 4xx have a limit of their own, so a scanner displaces no real route. */
export const MAX_ROUTES = 200;
const MAX_REFUSED_PATHS = 20;

/** More names than this under one plural, as in `/users/ann`, are ids. */
const MAX_SIBLINGS = 20;
/** Except one that has this share of their traffic, as `/users/me` may. */
const OWN_ROUTE_SHARE = 0.1;

export interface RouteUse {
  route: string;
  count: number;
  /** It has answered with something other than a 4xx. */
  exists: boolean;
}

/** The routes that must be counted under another name, with that name. Among equals, the earlier keep their own. */
export function foldRoutes(uses: RouteUse[]): Map<string, string> {
  const folded = new Map<string, string>();
  if (uses.length <= Math.min(MAX_SIBLINGS, MAX_REFUSED_PATHS)) return folded;
  const named = uses.filter(({ route }) => route !== OTHER_ROUTE).sort((a, b) => b.count - a.count);
  for (const { route } of named.filter(({ exists }) => !exists).slice(MAX_REFUSED_PATHS))
    folded.set(route, OTHER_ROUTE);

  const real = named.filter(({ exists }) => exists);
  for (const [pattern, siblings] of groupBy(real, ({ route }) => route.replace(/(?<=^\/.*s\/)[^/]+/, ':id'))) {
    if (siblings.length <= MAX_SIBLINGS) continue;
    const least = OWN_ROUTE_SHARE * sum(siblings.map(({ count }) => count));
    for (const { route, count } of siblings) if (count < least) folded.set(route, pattern);
  }

  const kept = new Set<string>();
  for (const { route } of real) {
    const name = folded.get(route) ?? route;
    if (kept.size < MAX_ROUTES) kept.add(name);
    if (!kept.has(name)) folded.set(route, OTHER_ROUTE);
  }
  return folded;
}
