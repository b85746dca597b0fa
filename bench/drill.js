// Causes real trouble in nginx, three apps and PostgreSQL, and scores what the doctor says of it.
// Needs Linux, root, and Debian's nginx-light, postgresql, default-jdk-headless, libhikaricp-java, liblogback-java,
// libpostgresql-jdbc-java, gunicorn, python3-flask, python3-psycopg2 and iproute2.
//   npm run bench:drill -- --seed 1
// --warmup, --hold and --gap are in seconds. --only takes names from drill/events.js, with commas between them.
// --busy 1 is for a machine that has other work: CPU then pages nobody, and the CPU hog is left out.

import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readOptions } from './support/options.js';

const options = readOptions({ seed: 1, warmup: 200, hold: 60, gap: 30, only: '', busy: 0 });
const own = (path) => fileURLToPath(new URL(path, import.meta.url));

const cwd = mkdtempSync(join(tmpdir(), 'doctor-drill-'));
// PostgreSQL and nginx's workers run as other users.
chmodSync(cwd, 0o755);
cpSync(own('drill/apps'), cwd, { recursive: true });
execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--no-audit'], { cwd, stdio: 'inherit' });
console.error(`Every answer and alert goes to ${join(cwd, 'transcript.txt')}. Delete that folder afterwards.`);

const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
execFileSync('unshare', [...namespaces, process.execPath, own('drill/run.js'), JSON.stringify(options)], {
  cwd,
  stdio: 'inherit',
});
