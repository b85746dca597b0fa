import { closeSync, mkdtempSync, openSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { errorCode } from '../../common/errors.js';

// A running daemon listens on a Unix socket in its state folder. The kernel closes it however the daemon ends, so it
// is a lock that needs no process id and works between containers, and it is how `status` asks without a port.

export const SOCKET_NAME: RegExp = /^daemon-\w+\.sock$/;
/** The limit is 104 bytes on macOS and 108 on Linux, and Node 20 silently cuts a longer path. */
const MAX_ADDRESS_BYTES = 100;

/** `silent`: it is there and does not answer. `forbidden`: it belongs to another user. */
export type DaemonAnswer = { text: string } | 'absent' | 'silent' | 'forbidden';

export interface SocketAddress {
  path: string;
  release(): void;
}

/** A path too long for a socket is reached through a short name for its folder. */
export function socketAddress(folder: string, name: string): SocketAddress {
  const path = join(folder, name);
  if (Buffer.byteLength(path) <= MAX_ADDRESS_BYTES) return { path, release(): void {} };
  if (process.platform === 'linux') {
    const fd = openSync(folder, 'r');
    return { path: `/proc/self/fd/${fd}/${name}`, release: (): void => closeSync(fd) };
  }
  // Not os.tmpdir(), which may be long itself.
  const temporary = mkdtempSync('/tmp/server-doctor-');
  symlinkSync(folder, join(temporary, 'state'));
  return {
    path: join(temporary, 'state', name),
    release: (): void => rmSync(temporary, { recursive: true, force: true }),
  };
}

/** For a folder that cannot hold a socket: a name that is in no file system. */
export function addressWithoutDisk(folder: string): string | undefined {
  const prefix = { linux: '\0', win32: '\\\\.\\pipe\\' }[process.platform as string];
  if (!prefix) return undefined;
  let identity = folder.slice(-70);
  try {
    const { dev, ino } = statSync(folder, { bigint: true });
    identity = `${dev}-${ino}`;
  } catch {
    // A folder that cannot be made has only its name.
  }
  return `${prefix}server-doctor-${identity}`;
}

export function ask(address: string, timeoutMs: number): Promise<DaemonAnswer> {
  return new Promise((resolve) => {
    let text = '';
    const socket = connect(address).setEncoding('utf8');
    const finish = (answer: DaemonAnswer): void => {
      socket.destroy();
      resolve(answer);
    };
    socket.setTimeout(timeoutMs, () => finish('silent'));
    socket.on('data', (part) => (text += part));
    socket.on('end', () => finish(text ? { text } : 'absent'));
    socket.on('error', (error) => {
      const code = errorCode(error);
      finish(code === 'EACCES' ? 'forbidden' : code === 'EAGAIN' ? 'silent' : 'absent');
    });
  });
}

export async function askSocket(folder: string, name: string, timeoutMs: number): Promise<DaemonAnswer> {
  const { path, release } = socketAddress(folder, name);
  return ask(path, timeoutMs).finally(release);
}

/** Asks whichever daemon runs on `folder`. */
export async function askDaemon(folder: string, timeoutMs: number): Promise<DaemonAnswer> {
  let fallback: DaemonAnswer = 'absent';
  try {
    for (const name of readdirSync(folder).filter((entry) => SOCKET_NAME.test(entry))) {
      const answer = await askSocket(folder, name, timeoutMs);
      if (answer === 'forbidden') fallback = answer;
      else if (answer !== 'absent') return answer;
    }
  } catch (error) {
    if (errorCode(error) === 'EACCES') fallback = 'forbidden';
  }
  const address = addressWithoutDisk(folder);
  const answer = address ? await ask(address, timeoutMs) : 'absent';
  return answer === 'absent' ? fallback : answer;
}
