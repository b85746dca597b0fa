import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { errorCode, UserError } from '../../common/errors.js';
import { TOOL_PREFIX } from '../mcp/identity.js';

export const OUR_SERVER = 'doctor';

/** The prefix of our tools' names, as the CLI spells them. */
export const OUR_TOOL_PREFIX: string = `mcp__${OUR_SERVER}__${TOOL_PREFIX}`;

export type McpServers = Record<string, object>;

// A name becomes part of a tool pattern in a comma-separated list.
const fileSchema = z.object({ mcpServers: z.record(z.string().regex(/^[\w-]+$/), z.looseObject({})) });

/** The operator's extra MCP servers, from a file in the format of Claude Code's `.mcp.json`. */
export function loadExtraServers(path: string | undefined): McpServers {
  if (path === undefined) return {};
  const refuse = (problem: string): UserError => new UserError(`--chat-mcp-config ${path}: ${problem}`, 2);
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    // The parser's own message quotes the file, which may hold keys.
    throw refuse(error instanceof SyntaxError ? 'is not valid UTF-8 JSON.' : `cannot be read (${errorCode(error)}).`);
  }
  const servers = fileSchema.safeParse(json).data?.mcpServers;
  if (!servers) throw refuse('must be {"mcpServers": {"NAME": {…}}}, with letters, digits, - or _ in each NAME.');
  if (OUR_SERVER in servers) throw refuse(`the name "${OUR_SERVER}" is taken by this backend. Choose another.`);
  return servers;
}

export function withOurServer(extra: McpServers, url: string, token: string): McpServers {
  const ours = { type: 'http', url, headers: { Authorization: `Bearer ${token}` }, alwaysLoad: true };
  return { [OUR_SERVER]: ours, ...extra };
}
