import type { Request } from './request.js';

const MAX_SEGMENTS = 5;
const IS_ROUTE = new RegExp(`^(?:/[A-Za-z_]{1,40}){1,${MAX_SEGMENTS}}$`);
const IS_TIDY = new RegExp(`^(?:/[^/?#;]+){1,${MAX_SEGMENTS}}$`);

const NAME_WITH_DIGIT = String.raw`v\d+(?:\.\d+|(?:alpha|beta)\d*)?|oauth2|saml2|auth0|2fa|s3|ec2|k8s|i18n|l10n|b2[bc]|p2p|ipv[46]`;
/** `/users/sign-in` is a route of its own, and `/posts/hello-world` is not. */
const ACTION =
  '(?:sign|log|check|create|update|delete|remove|add|get|set|list|change|reset|forgot|verify|confirm|cancel|send|resend|refresh|bulk|batch|export|import|upload|download|search|mark|by)-[a-z]{1,20}';
/** A segment with a digit, an escape, an address or a masked secret; a very long one; or a slug or file under a plural. */
const IDENTIFIER = new RegExp(
  String.raw`/(?:[^/\d%@[]*[\d%@[]|[^/]{41}|(?<=s/)[^/.-]*[.-])[^/]*(?![^/])(?<!/(?:${NAME_WITH_DIGIT}|${ACTION}))`,
  'g',
);

function tidy(target: string): string {
  const segments = target.replace(/^\w+:\/\/[^/]*|[?#;].*/g, '').split('/');
  return `/${segments.filter(Boolean).slice(0, MAX_SEGMENTS).join('/')}`;
}

/** `https://shop/orders/17/items/?page=2` is `/orders/:id/items`. */
export function routeOf(path: string): string {
  if (IS_ROUTE.test(path)) return path;
  return path === '/' ? path : (IS_TIDY.test(path) ? path : tidy(path)).replace(IDENTIFIER, '/:id');
}

const SLASH = 47;
const isDigit = (code: number): boolean => code >= 48 && code <= 57;

/** Equal for paths that differ only in their digits. */
export function hashWithoutDigits(path: string): number {
  let hash = 0;
  for (let at = 0; at < path.length; at++) {
    const code = path.charCodeAt(at);
    if (!isDigit(code)) hash = Math.imul(hash ^ code, 0x9e3779b1);
  }
  return hash;
}

/** Whether `path` is a result of `routeOf` with numbers for its ids. `routeOf(path)` is then that route too. */
export function fillsRoute(path: string, route: string): boolean {
  let at = 0;
  for (let index = 0; index < route.length; index++) {
    if (at === path.length) return false;
    if (path.charCodeAt(at) === route.charCodeAt(index)) at++;
    else if (isDigit(path.charCodeAt(at)) && isIdAt(route, index)) {
      while (at < path.length && isDigit(path.charCodeAt(at))) at++;
      index += ':id'.length - 1;
    } else return false;
  }
  return at === path.length;
}

function isIdAt(route: string, index: number): boolean {
  const end = index + ':id'.length;
  return route.startsWith('/:id', index - 1) && (end === route.length || route.charCodeAt(end) === SLASH);
}

/** `GET /orders/:id/items returned 500`. */
export function describeRequest({ method, path, status }: Request): string {
  return `${method} ${routeOf(path)} returned ${status}`.trim();
}
