import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { askDaemon, socketAddress } from '../../../src/forwarder/state/daemon-socket.js';
import { lockStateFolder } from '../../../src/forwarder/state/lock.js';
import { becomeOrdinaryUser } from '../../support/ordinary-user.js';
import { scratchFolder } from '../../support/scratch.js';

test.for([
  ['writable', 0o700],
  ['read-only', 0o500],
])('of several that start at once on a %s folder, exactly one runs', async ([, mode], { skip }) => {
  skip(mode === 0o500 && process.platform !== 'linux', 'only Linux has sockets without a file');
  const folder = scratchFolder();
  becomeOrdinaryUser(folder);
  chmodSync(folder, mode);
  const attempts = await Promise.allSettled([1, 2, 3, 4].map(() => lockStateFolder(folder, () => 'here')));
  const locks = attempts.filter((attempt) => attempt.status === 'fulfilled');
  expect(locks).toHaveLength(1);
  expect(await askDaemon(folder, 10_000)).toEqual({ text: 'here' });
  locks[0]?.value.release();
  expect(await askDaemon(folder, 10_000)).toBe('absent');
});

test.for(['linux', 'darwin'])('on %s, a folder too long for a socket is locked too', async (platform, { skip }) => {
  skip(platform === 'linux' && process.platform !== 'linux');
  const stub = vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
  onTestFinished(() => stub.mockRestore());
  const folder = join(scratchFolder(), 'Application Support'.repeat(8));
  const lock = await lockStateFolder(folder, () => 'here');
  await expect(lockStateFolder(folder, () => 'rival')).rejects.toThrow('Another forwarder');
  expect(await askDaemon(folder, 10_000)).toEqual({ text: 'here' });
  lock.release();
  expect(readdirSync(folder)).toEqual([]);

  const address = socketAddress(folder, 'daemon-1.sock');
  address.release();
  expect([address.path.startsWith('/proc'), existsSync(dirname(address.path))]).toEqual([platform === 'linux', false]);
});
