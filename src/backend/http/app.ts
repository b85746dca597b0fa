import { type Handler, Hono } from 'hono';
import { except } from 'hono/combine';
import { getPath } from 'hono/utils/url';
import { actionRoutes } from '../actions/routes.js';
import { alertRoutes } from '../alerts/routes.js';
import { channelRoutes } from '../channels/routes.js';
import { chatRoutes } from '../chat/routes.js';
import type { BackendContext } from '../context.js';
import { dashboardRoutes } from '../dashboard/routes.js';
import { mcpRoutes } from '../mcp/routes.js';
import { oauthRoutes } from '../oauth/routes.js';
import { requestRoutes } from '../requests/routes.js';
import { ruleRoutes } from '../rules/routes.js';
import { ping } from '../store/availability.js';
import { adminRoutes } from './admin-routes.js';
import { answerError, errorHandler } from './answer-error.js';
import { ApiError } from './api-error.js';
import { requireRole } from './auth.js';
import { ingestRoutes } from './ingest-routes.js';
import { logRoutes } from './log-routes.js';
import { checkHost, checkOrigin } from './origins.js';
import { limitBody } from './request-body.js';

/** Of every request but ingest. */
const MAX_REQUEST_BYTES = 1024 * 1024;

const ANY_HOST = /^\/healthz$|^\/api\/servers\/[^/]+\/ingest\//;

export function createApp(context: BackendContext): Hono {
  const { telemetry } = context;
  const app = new Hono({ getPath: withoutPrefix(context.options.publicUrl) });
  app.onError(errorHandler(context));
  app.notFound((c) =>
    answerError(c, new ApiError(404, 'The backend has no such route. Check the URL and the method.')),
  );

  // These answer before the checks below: they take any Host, and ingest reads its own body.
  app.route('/', ingestRoutes(context));
  app.get('/healthz', healthz(context));

  const ownHost = checkHost(context);
  app.use((c, next) => (ANY_HOST.test(c.req.path) ? next() : ownHost(c, next)));
  // Browsers send Origin for a page's own script. Without that, the page could not even say why it is refused.
  app.use(except('/assets/*', checkOrigin(context)));
  app.use(limitBody(MAX_REQUEST_BYTES));

  app.get('/metrics', requireRole(context, 'read'), async (c) =>
    c.body(await telemetry.metrics(), 200, { 'Content-Type': telemetry.contentType }),
  );
  app.route('/', adminRoutes(context));
  app.route('/', logRoutes(context));
  app.route('/', requestRoutes(context));
  app.route('/', alertRoutes(context));
  app.route('/', channelRoutes(context));
  app.route('/', ruleRoutes(context));
  app.route('/', actionRoutes(context));
  app.route('/', chatRoutes(context));
  app.route('/', dashboardRoutes(context));
  app.route('/', oauthRoutes(context));
  app.route('/', mcpRoutes(context));
  return app;
}

/** Serves each route under the public URL's path as well, for a proxy that does not strip it. */
function withoutPrefix(publicUrl: string | undefined): (request: Request) => string {
  const prefix = publicUrl ? getPath(new Request(`${publicUrl}/`)) : '/';
  return (request) => {
    const path = getPath(request);
    return `${path}/`.startsWith(prefix) ? path.slice(prefix.length - 1) || '/' : path;
  };
}

/** 200 only while the backend can store and read data. It needs no token, so it names no path. */
function healthz({ store, troubles }: BackendContext): Handler {
  return async (c) => {
    await ping(store);
    const damage = troubles.describe('damage');
    if (damage) throw new ApiError(503, damage);
    if (troubles.isRefusingWrites) throw new ApiError(503, 'The database is full or read-only, so nothing is stored.');
    const message = troubles.describe('disk');
    return c.json(message ? { status: 'degraded', message } : { status: 'ok' });
  };
}
