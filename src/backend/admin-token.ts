import { createHmac } from 'node:crypto';
import { UserError } from '../common/errors.js';
import type { BackendContext } from './context.js';
import { readNote, writeNote } from './data-folder.js';
import { generateToken, MIN_TOKEN_LENGTH, setBuiltInTokens } from './store/tokens.js';

/**
 * Returns the admin token. The data folder always holds one for the commands run beside the backend. When the operator
 * sets their own, the folder gets one derived from it: theirs stays off the disk, and changing it replaces both.
 */
export async function installAdminToken({ store, options, now }: BackendContext): Promise<string> {
  const { adminToken, dataDir } = options;
  const local = adminToken
    ? `sd_admin_${createHmac('sha256', adminToken).update('data folder').digest('hex').slice(0, 48)}`
    : (readNote(dataDir, 'admin-token') ?? generateToken('admin'));
  if (local.length < MIN_TOKEN_LENGTH) {
    throw new UserError(`admin-token in ${dataDir} is short enough to guess. Delete it, and a new one is made.`, 2);
  }
  writeNote(dataDir, 'admin-token', local);
  const tokens = [{ name: 'admin-token in the data folder', token: local }];
  if (adminToken) tokens.push({ name: 'SERVER_DOCTOR_ADMIN_TOKEN', token: adminToken });
  // Replicas that were given no token each make their own, and must not revoke one another's.
  await setBuiltInTokens(store, tokens, {
    now: now(),
    exclusive: store.dialect === 'sqlite' || adminToken !== undefined,
  });
  return adminToken ?? local;
}
