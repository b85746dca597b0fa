import { mcpConnectCommand, signInLink } from '../backend/dashboard/sign-in-link.js';
import type { TokenInfo } from '../backend/store/tokens.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine, printTable } from './output.js';

const ROLE_NAMES = { read: 'read-only', admin: 'admin' } as const;

/** A new token, with the link and the command that use it. The link opens on `serverName`, if given. */
export async function requestToken(
  options: ClientOptions,
  wanted: Pick<TokenInfo, 'role'> & { name?: string },
  serverName?: string,
): Promise<{ id: string; token: string; link: string; command: string }> {
  type Created = { id: string; token: string; mcpUrl: string };
  const { id, token, mcpUrl } = await callBackend<Created>(options, 'POST', '/api/tokens', wanted);
  const link = signInLink(new URL('.', mcpUrl).href, token, serverName);
  return { id, token, link, command: mcpConnectCommand(mcpUrl, token) };
}

export async function createTokenCommand(options: ClientOptions & { admin?: boolean; name?: string }): Promise<void> {
  const role = options.admin ? 'admin' : 'read';
  const { id, token, link, command } = await requestToken(options, { role, name: options.name });
  printLine(`A new ${ROLE_NAMES[role]} token (id ${id}), shown only now:

  ${token}

Sign in to the dashboard:

  ${link}

Connect Claude Code:

  ${command}

Other MCP clients take the same URL and header.`);
}

export async function listTokensCommand(options: ClientOptions): Promise<void> {
  const { tokens } = await callBackend<{ tokens: TokenInfo[] }>(options, 'GET', '/api/tokens');
  printTable([
    ['ID', 'KIND', 'CREATED', 'NAME'],
    ...tokens.map(({ id, role, createdAt, name, approvedBy }) => [
      id,
      ROLE_NAMES[role],
      new Date(createdAt).toISOString().slice(0, 10),
      approvedBy ? `${name}, approved by ${approvedBy}` : name,
    ]),
  ]);
}

export async function revokeTokenCommand(id: string, options: ClientOptions): Promise<void> {
  await callBackend(options, 'DELETE', `/api/tokens/${encodeURIComponent(id)}`);
  printLine(`Revoked ${id}.`);
}
