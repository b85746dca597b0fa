import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const EXECUTABLE = fileURLToPath(new URL('../../bin/server-doctor-forwarder.js', import.meta.url));

/** With its defaults: it is told nothing about the format, and default masking and metrics are on. */
export const ourForwarder = {
  name: 'Server Doctor',
  program: process.execPath,
  supports: () => true,
  configure({ logs, folder, port }) {
    const config = {
      server: 'bench',
      backend: { url: `http://127.0.0.1:${port}`, token: 'bench' },
      stateDir: join(folder, 'state'),
      logs: [{ path: join(logs, '*.log'), startAt: 'beginning' }],
    };
    writeFileSync(join(folder, 'forwarder.yml'), JSON.stringify(config));
    return [EXECUTABLE, '--config', join(folder, 'forwarder.yml')];
  },
};
