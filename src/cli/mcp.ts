import { type Client, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client';
import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { connectMcp } from '../backend/mcp/client.js';
import { SERVER_INFO, SERVER_OPTIONS } from '../backend/mcp/identity.js';
import { errorMessage, UserError } from '../common/errors.js';
import { printable } from '../common/format.js';
import { type ClientOptions, callBackend, findBackend } from './backend-connection.js';

/** Relays each request to the backend, so the tools and their descriptions are always the backend's own. */
export async function mcpCommand(options: ClientOptions): Promise<void> {
  // Fail at start on a wrong URL or token, with a message that the MCP client's log will show.
  await callBackend(options, 'GET', '/api/servers');

  serveStdio(() => {
    const server = new Server(SERVER_INFO, SERVER_OPTIONS);
    server.setRequestHandler('tools/list', () => relay(options, (client) => client.listTools()));
    server.setRequestHandler('prompts/list', () => relay(options, (client) => client.listPrompts()));
    server.setRequestHandler('prompts/get', ({ params }) =>
      relay(options, (client) => client.getPrompt({ name: params.name, arguments: params.arguments })),
    );
    server.setRequestHandler('tools/call', ({ params }, { mcpReq: { signal } }) =>
      relay(options, (client) => client.callTool({ name: params.name, arguments: params.arguments }, { signal })).catch(
        (error: unknown) => {
          if (!(error instanceof UserError)) throw error;
          return { content: [{ type: 'text' as const, text: error.message }], isError: true };
        },
      ),
    );
    return server;
  });
}

/** Connects anew each time, so that a backend that has restarted is found again. */
async function relay<Result>(options: ClientOptions, request: (client: Client) => Promise<Result>): Promise<Result> {
  const backend = findBackend(options);
  let client: Client | undefined;
  try {
    client = await connectMcp(backend, 'legacy');
    return await request(client);
  } catch (error) {
    if (error instanceof ProtocolError) throw error;
    const cause =
      error instanceof SdkHttpError ? `HTTP ${error.status}` : errorMessage((error as Error).cause ?? error);
    throw new UserError(
      printable(
        `The backend at ${backend.url} did not answer (${cause}). Check that it runs and that the token is still valid.`,
      ),
    );
  } finally {
    await client?.close();
  }
}
