import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { EXECUTABLE } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

// Runs in namespaces of its own, as a DNS server that never answers, and stops the forwarder during its first query.
const SILENT_DNS = `
const dns = require('node:dgram').createSocket('udp4').bind(53, '127.0.0.1', () => {
  const child = require('node:child_process').spawn(process.execPath, [process.argv[2]], { stdio: 'ignore' });
  dns.once('message', () => {
    child.kill('SIGTERM');
    // Well past the limit of 5 s, and well before the lookup gives up after 150 s.
    setTimeout(() => child.kill('SIGKILL'), 30_000);
  });
  child.on('exit', (code, signal) => process.stdout.write(String(signal ?? code), () => process.exit()));
});`;

test.skipIf(process.getuid?.() !== 0)('a name lookup that gets no answer does not hold up the stop', async () => {
  const cwd = scratchFolder({
    'dns.cjs': SILENT_DNS,
    'resolv.conf': 'nameserver 127.0.0.1\noptions timeout:30 attempts:5\n',
    'forwarder.yml': 'server: shop\nstateDir: state\nbackend: { url: "http://doctor.internal", token: t }\n',
  });
  const script = 'ip link set lo up && mount --bind resolv.conf /etc/resolv.conf && exec "$0" dns.cjs "$1"';
  const args = ['--net', '--mount', 'sh', '-c', script, process.execPath, EXECUTABLE];
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  expect((await promisify(execFile)('unshare', args, { cwd, env })).stdout).toBe('SIGTERM');
});
