// What the `claude` CLI may do and see.

import { OUR_TOOL_PREFIX } from './mcp-config.js';

export const MAX_TURNS = 12;

interface Invocation {
  mcpConfigFile: string;
  serverNames: string[];
  instructions: string;
  model?: string;
}

export function claudeArguments({ mcpConfigFile, serverNames, instructions, model }: Invocation): string[] {
  return [
    ['-p', '--output-format', 'stream-json', '--verbose', '--include-partial-messages'],
    // `--allowedTools` only approves in advance. The empty `--tools` is what removes the shell and the file tools.
    ['--tools', ''],
    ['--strict-mcp-config', '--mcp-config', mcpConfigFile],
    ['--allowedTools', serverNames.map((name) => `mcp__${name}__*`).join(',')],
    // The run's token could not call it anyway.
    ['--disallowedTools', `${OUR_TOOL_PREFIX}register_server`],
    ['--permission-mode', 'dontAsk'],
    ['--setting-sources', ''],
    ['--disable-slash-commands', '--no-session-persistence'],
    ['--max-turns', String(MAX_TURNS)],
    ['--system-prompt', instructions],
    model ? ['--model', model] : [],
  ].flat();
}

/** What the CLI needs to start, find its login and reach Anthropic. Anything else may be a secret of ours. */
const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|HTTPS?_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|CLAUDE_CODE_OAUTH_TOKEN)$/i;

export function claudeEnvironment(env: NodeJS.ProcessEnv, mcpUrl: string): NodeJS.ProcessEnv {
  // Without this, a proxy would be handed the run's token.
  const direct = [env.no_proxy ?? env.NO_PROXY, new URL(mcpUrl).hostname].filter(Boolean).join(',');
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name))),
    NO_PROXY: direct,
    no_proxy: direct,
    // The CLI would otherwise read any file that a question names as @path.
    CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  };
}
