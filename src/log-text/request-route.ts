import type { Request } from './request.js';

const MAX_SEGMENTS = 5;
const MAX_SEGMENT_LENGTH = 40;

/** A digit, an escape, an address or a masked secret. */
const VALUE = /[\d%@[]/;
const NAME_WITH_DIGIT =
  /^(?:v\d+(?:\.\d+|(?:alpha|beta)\d*)?|oauth2|saml2|auth0|2fa|s3|ec2|k8s|i18n|l10n|b2[bc]|p2p|ipv[46])$/;
/** `/users/sign-in` is a route of its own, and `/posts/hello-world` is not. */
const ACTION =
  /^(?:sign|log|check|create|update|delete|remove|add|get|set|list|change|reset|forgot|verify|confirm|cancel|send|resend|refresh|bulk|batch|export|import|upload|download|search|mark|by)-[a-z]+$/;

function isIdentifier(segment: string, parent: string): boolean {
  if (VALUE.test(segment)) return !NAME_WITH_DIGIT.test(segment);
  return segment.length > MAX_SEGMENT_LENGTH || (parent.endsWith('s') && /[-.]/.test(segment) && !ACTION.test(segment));
}

/** `https://shop/orders/17/items/?page=2` is `/orders/:id/items`. */
export function routeOf(path: string): string {
  const segments = path
    .replace(/^\w+:\/\/[^/]*|[?#;].*/g, '')
    .split('/')
    .filter(Boolean)
    .slice(0, MAX_SEGMENTS);
  return `/${segments.map((segment, index) => (isIdentifier(segment, segments[index - 1] ?? '') ? ':id' : segment)).join('/')}`;
}

/** `GET /orders/:id/items returned 500`. */
export function describeRequest({ method, path, status }: Request): string {
  return `${method} ${routeOf(path)} returned ${status}`.trim();
}
