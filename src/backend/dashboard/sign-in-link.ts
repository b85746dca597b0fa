/**
 * A link that signs its reader in, and then shows `serverName` or the list of servers.
 * The token is in the fragment, which a browser never sends, so it reaches no proxy's log.
 */
export function signInLink(baseUrl: string, token: string, serverName?: string): string {
  const page = serverName === undefined ? '' : `servers/${encodeURIComponent(serverName)}`;
  return `${baseUrl.replace(/\/+$/, '')}/#/${page}?token=${encodeURIComponent(token)}`;
}

export function mcpConnectCommand(mcpUrl: string, token: string): string {
  return `claude mcp add --transport http server-doctor ${mcpUrl} --header "Authorization: Bearer ${token}"`;
}
