import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode, UserError } from '../../common/errors.js';
import { addressWithoutDisk, askDaemon, askSocket, SOCKET_NAME, socketAddress } from './daemon-socket.js';
import { makeFolder } from './state-folder.js';

const ANSWER_MS = 500;

export interface Lock {
  release(): void;
}

/** Refuses if a daemon runs on `folder`. Whoever connects later gets what `answer` returns. */
export async function lockStateFolder(folder: string, answer: () => string): Promise<Lock> {
  while (true) {
    const running = await askDaemon(folder, ANSWER_MS);
    if (running !== 'absent' && running !== 'forbidden') {
      throw new UserError(`Another forwarder is using ${folder}. Stop it, or give this one its own stateDir.`);
    }
    const lock = await lockInFolder(folder, answer).catch(() => lockWithoutDisk(folder, answer));
    if (lock) return lock;
    // Two started at once and both stepped back.
    await sleep(Math.random() * 100);
  }
}

/** Each takes a name of its own and then looks for rivals, so that nobody ever replaces a socket that may be live. */
async function lockInFolder(folder: string, answer: () => string): Promise<Lock | undefined> {
  makeFolder(folder);
  const own = `daemon-${randomBytes(4).toString('hex')}.sock`;
  const address = socketAddress(folder, own);
  let server: Server | undefined;
  const release = (): void => {
    server?.close();
    address.release();
  };
  try {
    server = await listen(address.path, answer);
    const names = readdirSync(folder).filter((name) => SOCKET_NAME.test(name));
    let contested = !names.includes(own);
    for (const name of names.filter((other) => other !== own)) {
      const rival = await askSocket(folder, name, ANSWER_MS);
      if (rival === 'absent') rmSync(join(folder, name), { force: true });
      else if (rival !== 'forbidden') contested = true;
    }
    if (!contested) return { release };
  } catch (error) {
    release();
    throw error;
  }
  release();
  return undefined;
}

async function lockWithoutDisk(folder: string, answer: () => string): Promise<Lock | undefined> {
  const address = addressWithoutDisk(folder);
  try {
    const server = address ? await listen(address, answer) : undefined;
    return { release: (): void => void server?.close() };
  } catch (error) {
    // Running with no lock is better than not delivering.
    return errorCode(error) === 'EADDRINUSE' ? undefined : { release(): void {} };
  }
}

async function listen(address: string, answer: () => string): Promise<Server> {
  const server = createServer((socket) => socket.on('error', () => {}).end(answer(), () => socket.destroy()));
  await once(server.listen(address), 'listening');
  // A failed accept, as when descriptors run out, must not end the daemon.
  return server.on('error', () => {});
}
