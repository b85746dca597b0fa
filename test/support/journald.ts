import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openNamespace } from './namespace.js';
import { scratchFolder } from './scratch.js';

/** A real journald of the test's own, with these lines of journald.conf. Needs root, and Debian's systemd package. */
export async function startJournald(...settings: string[]) {
  const folder = scratchFolder({
    'journald.conf': ['[Journal]', ...settings].join('\n'),
    'machine-id': `${'1'.repeat(32)}\n`,
  });
  const namespace = await openNamespace();
  const shell = (script: string) => namespace.run('sh', '-ec', script);
  // Journald names a process's unit by its cgroup, taken from that of process 1.
  await shell(`
    mkdir -p ${folder}/log/journal /run/log/journal /run/systemd/system /run/systemd/journald@test.conf.d /run/user
    mount --bind ${folder}/log /var/log
    mount --bind ${folder}/machine-id /etc/machine-id
    cp ${folder}/journald.conf /run/systemd/journald@test.conf.d
    ln -s journal.test /run/systemd/journal
    for root in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do
      [ -e $root/cgroup.procs ] || continue
      mkdir -p $root/${namespace.cgroup}/init.scope
      echo 1 > $root/${namespace.cgroup}/init.scope/cgroup.procs
    done`);
  const launch = async () => {
    const started = namespace.start('/lib/systemd/systemd-journald', 'test');
    await expect.poll(() => journalctl('--sync').catch((error) => error + started.log())).toBe('');
    return started;
  };
  const journalctl = (...args: string[]) => namespace.run('journalctl', '--namespace=test', ...args);
  let daemon = await launch();

  /** Starts a script that moves itself into a unit's cgroup. */
  const joining = (unit: string) => `
    for root in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do
      [ -e $root/cgroup.procs ] || continue
      mkdir -p $root/${namespace.cgroup}/${unit}
      echo $$ > $root/${namespace.cgroup}/${unit}/cgroup.procs
    done`;

  return {
    directory: join(folder, 'log/journal', readdirSync(join(folder, 'log/journal'))[0]),
    journalctl,
    /** Prints `file` as the stdout of a service, and waits until the journal has it. */
    async print(unit: string, file: string, identifier = 'app') {
      // Journald looks up the writer's unit as it reads, so the writer must outlive that.
      await shell(
        `${joining(unit)}\nexec systemd-cat --identifier=${identifier} sh -c 'printf "%s\\n" "$(cat ${file})"; journalctl --namespace=test --sync'`,
      );
    },
    /** Starts a real service manager, as a user's, and in it this service. */
    async runService(name: string, definition: string) {
      const units = scratchFolder({ [`${name}.service`]: definition });
      const variables = `XDG_RUNTIME_DIR=/run/user SYSTEMD_UNIT_PATH=${units} HOME=${units}`;
      const manager = `/lib/systemd/systemd --user --log-target=journal --unit=${name}.service`;
      return namespace.start('sh', '-ec', `${joining('user@0.service')}\nexec env ${variables} ${manager}`);
    },
    async restart(signal?: NodeJS.Signals) {
      await daemon.stop(signal);
      daemon = await launch();
    },
  };
}
