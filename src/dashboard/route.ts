import { useState } from 'preact/hooks';
import { useListener } from './ui/use-listener.js';

export type Params = Record<string, string | number | undefined>;

/** `#/servers/shop/logs?q=x` is the path `['servers', 'shop', 'logs']` and the params `{q: 'x'}`. */
export interface Route {
  path: string[];
  params: Record<string, string | undefined>;
  /** What the address bar shows for it. */
  hash: string;
}

export function queryString(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0 ? `?${new URLSearchParams(given as string[][])}` : '';
}

export function href(path: string[], params: Params = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(params)}`;
}

/** The same page with some params changed. An undefined one is removed. */
export function hrefWith(route: Route, changes: Params): string {
  return href(route.path, { ...route.params, ...changes });
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function currentRoute(): Route {
  const [, path = '', query] = /^#?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return {
    path: path.split('/').filter(Boolean).map(decodeSegment),
    params: Object.fromEntries(new URLSearchParams(query)),
    hash: location.hash,
  };
}

/** Changes params in the address bar alone, unless the user has left: a page hears of that a moment late. */
export function showParams(route: Route, changes: Params): void {
  if (location.hash !== route.hash) return;
  history.replaceState(history.state, '', hrefWith(route, changes));
  route.hash = location.hash;
}

/** Without a new entry in the history. It reads the address afresh, since another param may just have been removed. */
export function removeParam(name: string): void {
  const { path, params } = currentRoute();
  // Not `hrefWith`, which would also drop a param with no value, such as `chat`.
  const rest = new URLSearchParams(params as Record<string, string>);
  rest.delete(name);
  location.replace(href(path) + (rest.size > 0 ? `?${rest}` : ''));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useListener(window, 'hashchange', () => setRoute(currentRoute()));
  return route;
}
