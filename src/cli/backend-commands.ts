import { type Command, Option } from 'commander';
import type { ClientOptions } from './backend-connection.js';
import type { BackendFlags } from './backend-flags.js';

const VARIABLES_HELP = `
Each flag has a variable: --data-dir is SERVER_DOCTOR_DATA_DIR, and so on. Two more have no flag:
  SERVER_DOCTOR_ADMIN_TOKEN  the admin token (default: made at first start, kept in the data folder)
  SERVER_DOCTOR_SERVERS      name:token,... to register at start`;

const CLIENT_HELP = `
Finds a backend on this machine by its data folder, and any other by SERVER_DOCTOR_URL and SERVER_DOCTOR_TOKEN.`;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const dataDir = (): Option =>
  new Option('--data-dir <dir>', "the backend's data folder (default: server-doctor-backend in your state folder)");

/** A command that calls a running backend. */
function client(parent: Command, nameAndArguments: string): Command {
  return parent.command(nameAndArguments).addOption(dataDir()).addHelpText('after', CLIENT_HELP);
}

/** Each action imports its code only when it runs, which keeps `--help` quick and the daemon small. */
export function addBackendCommands(program: Command): void {
  program
    .command('backend')
    .description('run the ingest API, the MCP server and the dashboard')
    .option('--port <port>', 'port to listen on (default: 8080)')
    .option('--host <address>', 'address to listen on; 0.0.0.0 for all (default: 127.0.0.1)')
    .addOption(dataDir())
    .option('--database-url <url>', 'use PostgreSQL in place of the embedded SQLite')
    .option('--public-url <url>', 'the URL by which people and forwarders reach it, as through a reverse proxy')
    .option('--allowed-host <name>', 'another host name to answer to; repeatable', collect)
    .option('--allowed-origin <origin>', 'another site whose pages may call the API; repeatable', collect)
    .option('--retention <age>', 'delete data older than this (default: 14d)')
    .option('--max-size <size>', 'delete the oldest logs to stay under this (default: 5GB)')
    .option('--runbooks <dir>', "your team's Markdown, for search_knowledge and diagnoses")
    .option('--discord-api-url <url>', 'where alerts for Discord are posted (default: https://discord.com/api)')
    .option('--chat', 'let the admin chat in the dashboard, through the claude CLI on this machine')
    .option('--claude-path <file>', 'the claude executable (default: claude)')
    .option('--chat-model <name>', "the model for chat (default: the CLI's own)")
    .option('--chat-mcp-config <file>', 'further MCP servers for chat')
    .option('--demo', 'add the two demo servers')
    .addHelpText('after', VARIABLES_HELP)
    .action(async (flags: BackendFlags) => (await import('./backend.js')).backendCommand(flags));

  client(program, 'ask <question...>')
    .description('ask about your servers in words; needs a backend started with --chat')
    .option('--session <name>', 'go on with the conversation of this name')
    .action(async (words: string[], options: ClientOptions) => (await import('./ask.js')).askCommand(words, options));

  addServerCommands(program);
  addTokenCommands(program);
  addAlertCommands(program);
  addChannelCommands(program);
  addRuleCommands(program);
  addActionCommands(program);
  client(program, 'mcp')
    .description("serve a running backend's MCP tools on stdio, for clients that cannot use HTTP")
    .action(async (options: ClientOptions) => (await import('./mcp.js')).mcpCommand(options));
  addDatabaseCommands(program);
}

function addServerCommands(program: Command): void {
  const load = (): Promise<typeof import('./server.js')> => import('./server.js');
  const ownToken = (): Option => new Option('--token <token>', 'use this ingest token in place of a new one');
  client(program, 'register <name>')
    .description('register a server, and print its token and set-up guide')
    .addOption(ownToken())
    .action(async (name: string, options: ClientOptions) => (await load()).registerCommand(name, options));

  const server = program.command('server').description('list or remove servers, or replace an ingest token');
  client(server, 'list')
    .description('list the registered servers')
    .action(async (options: ClientOptions) => (await load()).listServersCommand(options));
  client(server, 'rotate <name>')
    .description("replace a server's ingest token; the old one stops working at once")
    .addOption(ownToken())
    .action(async (name: string, options: ClientOptions) => (await load()).rotateCommand(name, options));
  client(server, 'remove <name>')
    .description('remove a server and delete all its data')
    .action(async (name: string, options: ClientOptions) => (await load()).removeCommand(name, options));
}

function addTokenCommands(program: Command): void {
  const load = (): Promise<typeof import('./token.js')> => import('./token.js');
  const token = program.command('token').description('manage the tokens of MCP clients and the dashboard');
  client(token, 'create')
    .description('make a read-only token, and print how to connect an MCP client with it')
    .option('--admin', 'it may also register and remove servers, manage tokens and chat')
    .option('--name <label>', 'whose it is, for "token list"')
    .action(async (options: ClientOptions) => (await load()).createTokenCommand(options));
  client(token, 'list')
    .description('list the tokens by id')
    .action(async (options: ClientOptions) => (await load()).listTokensCommand(options));
  client(token, 'revoke <id>')
    .description('stop a token from working')
    .action(async (id: string, options: ClientOptions) => (await load()).revokeTokenCommand(id, options));
}

function addAlertCommands(program: Command): void {
  const load = (): Promise<typeof import('./alerts.js')> => import('./alerts.js');
  const alerts = program.command('alerts').description("show a server's alerts, set its thresholds, or mute them");
  client(alerts, 'show <server>')
    .description('show whether alerts reach their channels, the thresholds, and what is open or muted')
    .action(async (server: string, options: ClientOptions) => (await load()).showAlertsCommand(server, options));
  client(alerts, 'set <server>')
    .description('change thresholds; the value "default" undoes a change')
    .option('--cpu <percent>', 'alert above this; 100 never alerts')
    .option('--memory <percent>', 'the same for memory')
    .option('--disk <percent>', 'the same for each disk')
    .option('--samples <count>', 'CPU or memory samples in a row that must be above it')
    .option('--health-failures <count>', 'checks in a row that a probe must fail')
    .option('--silence <time>', 'how long the forwarder may be silent, such as 5m')
    .action(async (server: string, options: ClientOptions) => (await load()).setAlertsCommand(server, options));
  client(alerts, 'mute <server> <target>')
    .description('stop alerts about an incident or an error group, by its id, or about "all" of a server')
    .option('--for <time>', 'only for so long, such as 8h')
    .action(async (server: string, target: string, options: ClientOptions) =>
      (await load()).muteCommand(server, target, options),
    );
  client(alerts, 'unmute <server> <target>')
    .description('alert about it again')
    .action(async (server: string, target: string, options: ClientOptions) =>
      (await load()).unmuteCommand(server, target, options),
    );
}

function addChannelCommands(program: Command): void {
  const load = (): Promise<typeof import('./channel.js')> => import('./channel.js');
  const channel = program.command('channel').description('choose where alerts go');
  client(channel, 'add <kind> <url>')
    .description('add a discord, slack, telegram or webhook channel; the URL "-" is read from stdin')
    .option('--server <glob>', "only for these servers, such as 'web-*'; repeatable (default: all)", collect)
    .option('--name <label>', 'what to call it, since its URL is never shown')
    .action(async (kind: string, url: string, options: ClientOptions) =>
      (await load()).addChannelCommand(kind, url, options),
    );
  client(channel, 'list')
    .description('list the channels, and whether each works')
    .action(async (options: ClientOptions) => (await load()).listChannelsCommand(options));
  client(channel, 'test [id]')
    .description('send a test alert to one channel, or to all')
    .action(async (id: string | undefined, options: ClientOptions) => (await load()).testChannelCommand(id, options));
  client(channel, 'remove <id>')
    .description('remove a channel, with the alerts that wait for it')
    .action(async (id: string, options: ClientOptions) => (await load()).removeChannelCommand(id, options));
}

function addRuleCommands(program: Command): void {
  const load = (): Promise<typeof import('./rule.js')> => import('./rule.js');
  const rule = program.command('rule').description('alert when some text appears in the logs, or stops appearing');
  client(rule, 'add <name>')
    .description('add a rule, and show how often it would have fired in the stored logs')
    .option('--text <phrase>', 'the text to look for, at any level, in upper or lower case')
    .option('--pattern <pattern>', 'an RE2 pattern in place of a text')
    .option('--count <number>', 'fire at this many matches (default: 1)')
    .option('--within <time>', 'within this time (default: 5m)')
    .option('--absent-for <time>', 'fire when there has been no match for this long, such as 26h')
    .option('--server <glob>', "only on these servers, such as 'web-*'; repeatable (default: all)", collect)
    .addOption(new Option('--servers <globs>').argParser(collect).hideHelp())
    .option('--source <source>', 'only in this source, as the logs name it')
    .option('--severity <severity>', 'warning or critical (default: warning)')
    .option('--dry-run', 'only show how often it would have fired')
    .action(async (name: string, options: ClientOptions) => (await load()).addRuleCommand(name, options));
  client(rule, 'list')
    .description('list the rules')
    .action(async (options: ClientOptions) => (await load()).listRulesCommand(options));
  client(rule, 'remove <name>')
    .description('remove a rule')
    .action(async (name: string, options: ClientOptions) => (await load()).removeRuleCommand(name, options));
}

function addActionCommands(program: Command): void {
  const load = (): Promise<typeof import('./action.js')> => import('./action.js');
  const action = program.command('action').description('decide on the container actions that a model has proposed');
  client(action, 'list')
    .description('list the actions, newest first, with who proposed and who decided')
    .action(async (options: ClientOptions) => (await load()).listActionsCommand(options));
  client(action, 'approve <id>')
    .description('approve one, and wait for its outcome')
    .action(async (id: string, options: ClientOptions) => (await load()).decideActionCommand(id, 'approve', options));
  client(action, 'deny <id>')
    .description('deny one, or withdraw an approval that the forwarder has not taken yet')
    .action(async (id: string, options: ClientOptions) => (await load()).decideActionCommand(id, 'deny', options));
}

function addDatabaseCommands(program: Command): void {
  const load = (): Promise<typeof import('./database.js')> => import('./database.js');
  program
    .command('backup <file>')
    .description("write a consistent copy of the backend's SQLite database, even while it runs")
    .addOption(dataDir())
    .action(async (file: string, options: ClientOptions) => (await load()).backupCommand(file, options));
  program
    .command('repair')
    .description("rebuild a stopped backend's damaged SQLite database from all that can be read")
    .addOption(dataDir())
    .action(async (options: ClientOptions) => (await load()).repairCommand(options));
  program
    .command('copy')
    .description("copy a stopped backend's SQLite data into PostgreSQL; run it again after an interruption")
    .addOption(dataDir())
    .option('--database-url <url>', 'an empty PostgreSQL database (or SERVER_DOCTOR_DATABASE_URL)')
    .action(async (flags: BackendFlags & ClientOptions) => (await load()).copyCommand(flags));
}
