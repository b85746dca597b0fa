// Stands in for `claude -p`. It speaks the documented stream, and really calls the MCP server in the config it is given.
// It is no model: the question's first word picks what it does.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const NOT_LOGGED_IN = { subtype: 'success', is_error: true, result: 'Not logged in · Please run /login' };

const print = (line) => console.log(JSON.stringify(line));
const hang = () => new Promise(() => setInterval(() => {}, 1000));

function say(words) {
  for (const piece of words.match(/.{1,24}/gsu)) {
    print({
      type: 'stream_event',
      event: { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: piece } },
    });
  }
  print({ type: 'assistant', message: { content: [{ type: 'text', text: words }] } });
}

async function callTool(client, name, input) {
  const id = `toolu_${name}`;
  print({
    type: 'stream_event',
    event: { type: 'content_block_delta', delta: { type: 'input_json_delta', partial_json: '{' } },
  });
  print({
    type: 'assistant',
    message: { content: [{ type: 'tool_use', id, name: `mcp__doctor__ServerDoctor-${name}`, input }] },
  });
  const { content, isError } = await client.callTool({ name: `ServerDoctor-${name}`, arguments: input });
  print({ type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: id, content, is_error: isError }] } });
  return content[0].text;
}

/** Appends what it was started with to `recordFile`. */
export async function main(recordFile) {
  const args = process.argv.slice(2);
  const configFile = args[args.indexOf('--mcp-config') + 1];
  const config = JSON.parse(readFileSync(configFile, 'utf8'));
  const prompt = await text(process.stdin);
  const [, verb, rest] = /^(\S+) ?(.*)$/s.exec(prompt.split('The operator says:\n').at(-1));

  const { url, headers } = config.mcpServers.doctor;
  const client = new Client({ name: 'claude-stand-in', version: '1' });
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: verb === 'unconnected' ? {} : { headers },
  });
  const connected = await client.connect(transport).then(
    () => true,
    () => false,
  );
  const offered = connected ? (await client.listTools()).tools.map(({ name }) => `mcp__doctor__${name}`) : [];
  const tools = offered.filter((name) => name !== args[args.indexOf('--disallowedTools') + 1]);

  if (verb === 'stubborn') process.on('SIGTERM', () => {});
  const helper =
    verb === 'hang' ? spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], { stdio: 'inherit' }) : undefined;
  const run = { args, prompt, config, configFile, tools, env: process.env, pid: process.pid, helperPid: helper?.pid };
  appendFileSync(
    recordFile,
    `${JSON.stringify({ ...run, configMode: statSync(configFile).mode & 0o777, files: readdirSync('.') })}\n`,
  );

  console.log('A line that is not JSON');
  print({ type: 'system', subtype: 'status' });
  print({
    type: 'system',
    subtype: 'init',
    tools,
    mcp_servers: [{ name: 'doctor', status: connected ? 'connected' : 'failed' }],
  });

  let result = { subtype: 'success', is_error: false, result: 'The last words again' };
  switch (verb) {
    case 'What': {
      const serverName = /with ([\w-]+)/.exec(rest)[1];
      say('Let me look.');
      const diagnosis = await callTool(client, 'diagnose_server', { serverName });
      const opening = diagnosis.split('\n').filter(Boolean).slice(0, 3).join('\n');
      say(
        `**The diagnosis** begins:\n\n~~~~\n${opening}\n~~~~\n\nSee [its logs](${url.replace(/mcp$/, '')}#/servers/${serverName}/logs).`,
      );
      break;
    }
    case 'register':
      say(await callTool(client, 'register_server', { serverName: rest }));
      break;
    case 'restart': {
      const [container, serverName] = rest.split(' on ');
      await callTool(client, 'control_container', { serverName, container, action: verb, reason: 'You asked for it.' });
      say('I have proposed it.');
      break;
    }
    case 'echo':
      say(rest);
      break;
    case 'hang':
    case 'stubborn':
      say('Thinking');
      return hang();
    case 'crash':
      console.error(`error: unknown option, with ${headers.Authorization}`);
      process.exit(3);
      break;
    case 'logged-out':
      result = NOT_LOGGED_IN;
      break;
    case 'fail':
      result = { subtype: 'success', is_error: true, result: rest };
      break;
    case 'silent':
      say('Let me look.');
      await callTool(client, 'list_servers', {});
      say('\n');
      result.result = '';
      break;
    case 'needs-home':
      // The CLI writes its settings in HOME, and a service has only a variable to sign in with.
      if (existsSync(process.env.HOME ?? '') && process.env.CLAUDE_CODE_OAUTH_TOKEN) say('Signed in.');
      else result = NOT_LOGGED_IN;
      break;
    case 'wander':
      result = { subtype: 'error_max_turns', is_error: true };
      break;
    default:
      say('Hello! Ask me about a server.');
  }
  print({ type: 'result', ...result });
  process.exitCode = result.is_error ? 1 : 0;
  await client.close();
}
