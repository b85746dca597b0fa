import { onTestFinished } from 'vitest';
import { callTool, connectMcp } from '../../src/backend/mcp/client.js';

/** The official client, connected until the test ends. Tools are named without their prefix. */
export async function connectTestClient(url: string, token: string, mode: 'auto' | 'legacy' = 'auto') {
  const client = await connectMcp({ url, token }, mode);
  onTestFinished(() => client.close());
  const call = (name: string, args: Record<string, unknown> = {}) => callTool(client, name, args);
  return {
    client,
    call,
    /** The answer's text. Throws if it is an error. */
    async text(name: string, args: Record<string, unknown> = {}) {
      const { text, isError } = await call(name, args);
      if (isError) throw new Error(`${name} failed: ${text}`);
      return text;
    },
  };
}
