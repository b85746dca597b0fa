import { signInLink } from '../backend/dashboard/sign-in-link.js';
import type { TokenInfo } from '../backend/store/tokens.js';
import { printable } from '../common/format.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printTable } from './print-table.js';

const ROLE_NAMES = { read: 'read-only', admin: 'admin' } as const;

export function mcpConnectCommand(mcpUrl: string, token: string): string {
  return `claude mcp add --transport http server-doctor ${mcpUrl} --header "Authorization: Bearer ${token}"`;
}

export async function createTokenCommand(options: ClientOptions & { admin?: boolean; name?: string }): Promise<void> {
  const role = options.admin ? 'admin' : 'read';
  type Created = { id: string; token: string; mcpUrl: string };
  const { id, token, mcpUrl } = await callBackend<Created>(options, 'POST', '/api/tokens', {
    role,
    name: options.name,
  });
  console.log(
    printable(`A new ${ROLE_NAMES[role]} token (id ${id}), shown only now:

  ${token}

Sign in to the dashboard:

  ${signInLink(new URL('.', mcpUrl).href, token)}

Connect Claude Code:

  ${mcpConnectCommand(mcpUrl, token)}

Other MCP clients take the same URL and header.`),
  );
}

export async function listTokensCommand(options: ClientOptions): Promise<void> {
  const { tokens } = await callBackend<{ tokens: TokenInfo[] }>(options, 'GET', '/api/tokens');
  printTable([
    ['ID', 'KIND', 'CREATED', 'NAME'],
    ...tokens.map(({ id, role, createdAt, name }) => [
      id,
      ROLE_NAMES[role],
      new Date(createdAt).toISOString().slice(0, 10),
      name,
    ]),
  ]);
}

export async function revokeTokenCommand(id: string, options: ClientOptions): Promise<void> {
  await callBackend(options, 'DELETE', `/api/tokens/${encodeURIComponent(id)}`);
  console.log(printable(`Revoked ${id}.`));
}
