import type { Context, ErrorHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { errorMessage } from '../../common/errors.js';
import type { BackendContext } from '../context.js';
import { isUnavailable, refusesWrites } from '../store/availability.js';
import { DAMAGE_REMEDY, isDamage } from '../store/damage.js';
import { createThrottle } from '../throttle.js';
import { ApiError } from './api-error.js';

const LOG_EVERY_MS = 60_000;

export function answerError(c: Context, error: ApiError): Response {
  if (error.status === 401) c.header('WWW-Authenticate', 'Bearer');
  if (error.status === 429 || error.status === 503) c.header('Retry-After', error.status === 429 ? '1' : '2');
  return c.json(error.toJSON(), error.status);
}

/** The cause of an unexpected failure goes to the operator's log, once a minute, and never to the caller. */
export function errorHandler({ log, now, troubles }: BackendContext): ErrorHandler {
  const isDue = createThrottle(now);
  return (error, c) => {
    if (error instanceof ApiError) return answerError(c, error);
    if (error instanceof HTTPException) return error.getResponse();
    if (isDamage(error))
      return answerError(c, new ApiError(503, `This needs a damaged part of the database. ${DAMAGE_REMEDY}`));
    if (refusesWrites(error)) troubles.noteRefusedWrite();
    const unavailable = isUnavailable(error);
    if (!c.req.raw.signal.aborted && isDue(unavailable ? 'outage' : 'failure', LOG_EVERY_MS)) {
      log.error(
        unavailable
          ? `The database is unavailable (${errorMessage(error)}). Forwarders keep their data and retry.`
          : `A request failed: ${error.stack}`,
      );
    }
    return answerError(
      c,
      unavailable
        ? new ApiError(503, 'The database is unavailable. Send this again shortly.')
        : new ApiError(500, "The backend failed. The cause is in the backend's log."),
    );
  };
}
