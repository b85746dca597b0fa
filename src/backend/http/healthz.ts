import type { Handler } from 'hono';
import type { BackendContext } from '../context.js';
import { ping } from '../store/availability.js';
import { ApiError } from './api-error.js';

/** 200 only while the backend can store and read data. It needs no token, so it names no path. */
export function healthz({ store, troubles }: BackendContext): Handler {
  return async (c) => {
    await ping(store);
    const damage = troubles.describe('damage');
    if (damage) throw new ApiError(503, damage);
    if (troubles.isRefusingWrites) throw new ApiError(503, 'The database is full or read-only, so nothing is stored.');
    const message = troubles.describe('disk');
    return c.json(message ? { status: 'degraded', message } : { status: 'ok' });
  };
}
