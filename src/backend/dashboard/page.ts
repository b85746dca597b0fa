import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { etag } from 'hono/etag';
import { html } from 'hono/html';
import { secureHeaders } from 'hono/secure-headers';
import { PACKAGE_ROOT } from '../../common/package-info.js';

const ASSET_TYPES = {
  'app.js': 'text/javascript; charset=utf-8',
  'app.css': 'text/css; charset=utf-8',
  'icon.svg': 'image/svg+xml',
};

const SELF = ["'self'"];
const NONE = ["'none'"];

const lockedDown = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // With no policy allowed, the browser refuses every string that would be parsed as HTML.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  // With no referrer at all, a browser may send "Origin: null".
  referrerPolicy: 'same-origin',
  // Left to the proxy that terminates TLS. Browsers also warn about the last two on plain HTTP.
  strictTransportSecurity: false,
  crossOriginOpenerPolicy: false,
  originAgentCluster: false,
  xFrameOptions: 'DENY',
});

/** The page and its files. They hold no data, so they need no token. */
export function pageRoutes(publicUrl: string | undefined): Hono {
  // Not relative under a prefix, where the page may be opened with no trailing slash.
  const assets = publicUrl ? new URL(`${publicUrl}/assets`).pathname : 'assets';
  const page = html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
    <title>Server Doctor</title>
    <link rel="icon" href="${assets}/icon.svg">
    <link rel="stylesheet" href="${assets}/app.css">
    <script type="module" src="${assets}/app.js"></script>
  </head>
  <body><noscript>The dashboard needs JavaScript.</noscript></body>
</html>`;

  const app = new Hono().get('/', lockedDown, (c) => c.html(page, 200, { 'Cache-Control': 'no-cache' }));
  for (const [name, type] of Object.entries(ASSET_TYPES)) {
    app.get(`/assets/${name}`, lockedDown, compress(), etag(), async (c) => {
      const text = await readFile(join(PACKAGE_ROOT, 'dist', 'dashboard', name), 'utf8');
      return c.body(text, 200, { 'Content-Type': type, 'Cache-Control': 'no-cache' });
    });
  }
  return app;
}
