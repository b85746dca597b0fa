import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { withDeadline } from '../../common/deadline.js';

const GREETING_WAIT_MS = 500;

/** Resolves once the port of a `tcp://` URL has accepted a connection. */
export function connectOnce(url: URL, timeoutMs: number, stopped?: AbortSignal): Promise<void> {
  return withDeadline(timeoutMs, stopped, async (signal) => {
    const socket = connect({ host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port), signal });
    await once(socket, 'connect');
    hangUp(socket);
  });
}

/**
 * MySQL and MariaDB block a host after 100 connections that end in mid-handshake, which would lock out an app on the
 * forwarder's machine. A refused login does not count, so their greeting is answered with one.
 */
function hangUp(socket: Socket): void {
  setTimeout(() => socket.destroy(), GREETING_WAIT_MS).unref();
  socket.unref().on('error', () => {});
  socket.once('data', (greeting: Buffer) => {
    // A packet's length, sequence number 0 and protocol version 10.
    const isMysql = greeting.length > 4 && greeting.readUInt32LE() === greeting.length - 4 && greeting[4] === 10;
    if (!isMysql) return void socket.destroy();
    socket.write(mysqlLogin());
    // Asked to switch to another method, it gives no password there either.
    socket.once('data', (reply: Buffer) => reply[4] === 0xfe && socket.write(Buffer.from([0, 0, 0, 3])));
  });
}

/** The protocol's HandshakeResponse41, with no password. */
function mysqlLogin(): Buffer {
  const CAPABILITIES = 0x88200; // CLIENT_PROTOCOL_41, CLIENT_SECURE_CONNECTION and CLIENT_PLUGIN_AUTH.
  const packet = Buffer.concat([Buffer.alloc(36), Buffer.from('server-doctor-probe\0\0caching_sha2_password\0')]);
  packet.writeUIntLE(packet.length - 4, 0, 3);
  packet[3] = 1; // The sequence number.
  packet.writeUInt32LE(CAPABILITIES, 4);
  packet[12] = 33; // UTF-8.
  return packet;
}
