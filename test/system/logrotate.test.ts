import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setUpDaemon } from '../support/daemon.js';
import { lines } from '../support/rig.js';

test.each([
  ['create'],
  ['create', 'compress'],
  ['create', 'compress', 'delaycompress'],
  ['create', 'olddir old', 'createolddir'],
  ['create', 'compress\ndelaycompress', 'olddir old\ncreateolddir'],
  ['copytruncate', 'compress', 'olddir old\ncreateolddir'],
  ['copytruncate'],
  ['copytruncate', 'compress'],
  ['copytruncate', 'compress', 'delaycompress'],
])('logrotate with %j %j %j, while running, paused and killed', async (...directives) => {
  const daemon = await setUpDaemon();
  writeFileSync(daemon.path('rotate.conf'), `${daemon.path('app.log')} {\nrotate 20\n${directives.join('\n')}\n}\n`, {
    mode: 0o644,
  });
  const rotate = () =>
    execFileSync('logrotate', ['--force', '--state', daemon.path('rotate.state'), daemon.path('rotate.conf')], {
      env: { PATH: `${process.env.PATH}:/usr/sbin` },
    });
  daemon.append(lines('history', 50));
  rotate();

  const written: string[] = [];
  const writeAndRotateTwice = (name: string) => {
    for (const part of [0, 1, 2]) {
      const records = lines(`${name} ${part}`, 300);
      written.push(...records);
      daemon.append(records);
      if (part < 2) rotate();
    }
  };
  const expectAll = () => expect.poll(() => daemon.stored().sort()).toEqual(written.toSorted());

  const forwarder = await daemon.start();
  // In another folder, a rotation is found by what the log was seen to hold.
  if (directives.join().includes('olddir')) {
    written.push(...lines('seen', 1));
    daemon.append(written);
    await expectAll();
  }
  writeAndRotateTwice('running');
  await expectAll();

  forwarder.child.kill('SIGSTOP');
  writeAndRotateTwice('paused');
  forwarder.child.kill('SIGCONT');
  await expectAll();

  await forwarder.stop('SIGKILL');
  writeAndRotateTwice('killed');
  const restarted = await daemon.start();
  await expectAll();
  expect((await restarted.stop()).stderr).not.toMatch(/WARN/);
  await expectAll();
});
