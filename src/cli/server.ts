import type { Registration } from '../backend/registration.js';
import { formatAgo } from '../common/format.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine, printTable } from './output.js';

type TokenOptions = ClientOptions & { token?: string };

const pathOf = (name: string): string => `/api/servers/${encodeURIComponent(name)}`;

export async function registerCommand(serverName: string, options: TokenOptions): Promise<void> {
  const body = { serverName, token: options.token };
  const { ingestToken, guide } = await callBackend<Registration>(options, 'POST', '/api/servers', body);
  printLine(`Registered ${serverName}. Its ingest token, shown only now:\n\n  ${ingestToken}\n\n${guide}`);
}

export async function listServersCommand(options: ClientOptions): Promise<void> {
  type Listed = { serverName: string; lastContactAt: number | null };
  const { servers } = await callBackend<{ servers: Listed[] }>(options, 'GET', '/api/servers');
  if (servers.length === 0) return console.log('No servers yet. Add one with: server-doctor-forwarder register NAME');
  const ago = (time: number | null): string => (time ? formatAgo(time) : 'never');
  printTable([['NAME', 'LAST CONTACT'], ...servers.map((server) => [server.serverName, ago(server.lastContactAt)])]);
}

export async function rotateCommand(name: string, options: TokenOptions): Promise<void> {
  const { ingestToken } = await callBackend<Registration>(options, 'POST', `${pathOf(name)}/token`, {
    token: options.token,
  });
  printLine(
    `The new ingest token of ${name}, shown only now:\n\n  ${ingestToken}\n\n` +
      'Give it to the forwarder, which keeps its data until then. If SERVER_DOCTOR_SERVERS names this server, change it there too.',
  );
}

export async function removeCommand(name: string, options: ClientOptions): Promise<void> {
  await callBackend(options, 'DELETE', pathOf(name));
  printLine(`Removed ${name} and its data.`);
}
