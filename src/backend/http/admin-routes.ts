import { Hono } from 'hono';
import { z } from 'zod';
import type { TokenView } from '../api-types.js';
import type { BackendContext } from '../context.js';
import { storable } from '../ingest/text.js';
import { registerServer, rotateServerToken } from '../registration.js';
import { listServers, removeServer } from '../store/servers.js';
import { createToken, listTokens, revokeToken } from '../store/tokens.js';
import { ApiError } from './api-error.js';
import { type BackendEnv, requireRole } from './auth.js';
import { requireServer } from './known-server.js';
import { readJson } from './read-json.js';

const chosenToken = z.object({ token: z.string().optional() });
const newServer = chosenToken.extend({ serverName: z.string() });
const newToken = z.object({
  role: z.enum(['read', 'admin']).default('read'),
  name: z.string().max(100).overwrite(storable).default(''),
});

export function adminRoutes(context: BackendContext): Hono<BackendEnv> {
  const { store } = context;
  const admin = requireRole(context, 'admin');
  return new Hono<BackendEnv>()
    .get('/api/servers', requireRole(context, 'read'), async (c) => {
      const servers = await listServers(store);
      return c.json({
        servers: servers.map(({ name, demo, createdAt, lastContactAt }) => ({
          serverName: name,
          demo: demo === 1,
          createdAt,
          lastContactAt,
        })),
      });
    })
    .post('/api/servers', admin, async (c) => {
      const { serverName, token } = await readJson(c, newServer);
      return c.json(await registerServer(context, serverName, { token }));
    })
    .post('/api/servers/:name/token', admin, async (c) => {
      const { name } = await requireServer(context, c.req.param('name'));
      const { token } = await readJson(c, chosenToken);
      return c.json(await rotateServerToken(context, name, token));
    })
    .delete('/api/servers/:name', admin, async (c) => {
      const { name } = await requireServer(context, c.req.param('name'));
      await removeServer(store, name);
      return c.json({ serverName: name });
    })
    .get('/api/tokens', admin, async (c) => {
      const tokens = await listTokens(store, context.now());
      return c.json({
        tokens: tokens.map((token): TokenView => ({ ...token, current: token.id === c.get('caller').id })),
      });
    })
    .post('/api/tokens', admin, async (c) => {
      const { role, name } = await readJson(c, newToken);
      const created = await createToken(store, { role, name, now: context.now() });
      return c.json({ ...created, role, mcpUrl: `${context.publicUrl()}/mcp` });
    })
    .delete('/api/tokens/:id', admin, async (c) => {
      const token = (await listTokens(store, context.now())).find(({ id }) => id === c.req.param('id'));
      if (!token) throw new ApiError(404, 'No token has this id. See them with: server-doctor-forwarder token list');
      if (token.builtIn) {
        throw new ApiError(
          409,
          'The backend starts with this token. To replace it, change SERVER_DOCTOR_ADMIN_TOKEN, or delete ' +
            'admin-token in the data folder if that is not set, and restart the backend.',
        );
      }
      await revokeToken(store, token.id);
      return c.json({ id: token.id });
    });
}
