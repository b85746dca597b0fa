import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { askDaemon } from '../../../src/forwarder/state/daemon-socket.js';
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
