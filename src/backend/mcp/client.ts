import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { VERSION } from '../../common/package-info.js';
import { TOOL_PREFIX } from './identity.js';

export interface BackendAddress {
  /** The base URL, without `/mcp` or a trailing slash. */
  url: string;
  token: string;
}

/** `auto` speaks the newest protocol revision that the backend has; `legacy` those of 2025. */
export async function connectMcp({ url, token }: BackendAddress, mode: 'auto' | 'legacy' = 'auto'): Promise<Client> {
  const client = new Client({ name: 'server-doctor-forwarder', version: VERSION }, { versionNegotiation: { mode } });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  return client;
}

/** Calls one of our tools by its name without the prefix. */
export async function callTool(
  client: Client,
  name: string,
  args: Record<string, unknown> = {},
): Promise<{ text: string; isError: boolean }> {
  const { content, isError = false } = await client.callTool({ name: TOOL_PREFIX + name, arguments: args });
  return { text: content.map((part) => (part.type === 'text' ? part.text : '')).join(''), isError };
}
