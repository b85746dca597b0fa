import { errorMessage } from '../../common/errors.js';

export const DAMAGE_REMEDY =
  'Stop the backend and run "server-doctor-forwarder repair", which keeps all that can be read.';

/** Whether SQLite met a damaged page. Other pages stay usable, so a caller can skip what it was reading. */
export function isDamage(error: unknown): boolean {
  return /database disk image is malformed|malformed database schema|file is not a database/.test(errorMessage(error));
}
