import { signInLink } from '../backend/dashboard/sign-in-link.js';
import { UserError } from '../common/errors.js';
import { printable } from '../common/format.js';
import { ownCommand, shellWord } from '../common/shell.js';
import { isPublicPlainHttp } from '../common/urls.js';
import { type Answers, answerProblems, serverNameOf } from '../forwarder/init/answers.js';
import { findLogs, type LogCandidate } from '../forwarder/init/find-logs.js';
import { askAnswers, askToken } from '../forwarder/init/questions.js';
import { openTokenFile } from '../forwarder/init/token-file.js';
import { refuseUnwritable, writeConfig } from '../forwarder/init/write-config.js';
import { type ClientOptions, callBackend, findBackend } from './backend-connection.js';
import { mcpConnectCommand } from './token.js';

export type InitOptions = Partial<Answers> & ClientOptions & { config?: string; yes?: boolean };

/** Where the config finds its token, and what the user should know about that. */
interface TokenPlan {
  tokenFile?: string;
  notes: string[];
}

const DEFAULT_BACKEND_URL = 'http://127.0.0.1:8080';

export async function initCommand(options: InitOptions): Promise<void> {
  const file = options.config ?? 'forwarder.yml';
  refuseUnwritable(file);
  const knownUrl = knownBackendUrl(options);
  const defaults = { server: serverNameOf(process.cwd()), backendUrl: knownUrl ?? DEFAULT_BACKEND_URL };
  const problems = [...answerProblems({ ...defaults, ...options })];
  if (problems.length > 0) {
    const flagOf = (key: string): string => `--${key.replace('Url', '-url')}`;
    throw new UserError(problems.map(([key, problem]) => `${flagOf(key)} ${problem}`).join('\n'), 2);
  }

  const asking = !options.yes && process.stdin.isTTY === true && process.stdout.isTTY === true;
  const candidates = options.log ? [] : findLogs(process.cwd());
  const answers = asking
    ? await askAnswers(options, defaults, candidates)
    : { ...defaults, ...options, log: options.log ?? nearbyLogs(candidates) };
  const canRegister = answers.backendUrl.replace(/\/+$/, '') === knownUrl;
  const { tokenFile, notes } = await planToken(answers, canRegister ? options : undefined, asking);
  writeConfig(file, answers, tokenFile);

  if (isPublicPlainHttp(new URL(answers.backendUrl))) {
    notes.push(
      'That backend URL would carry the token in clear text: use https://, or add backend.allowPlainHttp: true.',
    );
  }
  const config = `--config ${shellWord(file)}`;
  const next = `Try it:    ${ownCommand()} check ${config}\nStart it:  ${ownCommand()} ${config}`;
  console.log(printable([`Wrote ${file} for ${answers.log.join(', ')}`, ...notes, next].join('\n\n')));
}

/** Of a backend on this machine, or of the one that SERVER_DOCTOR_URL and SERVER_DOCTOR_TOKEN name. */
function knownBackendUrl(options: ClientOptions): string | undefined {
  try {
    return findBackend(options).url;
  } catch (error) {
    if (options.dataDir || process.env.SERVER_DOCTOR_URL) throw error;
    return undefined;
  }
}

function nearbyLogs(candidates: LogCandidate[]): string[] {
  const nearby = candidates.filter((candidate) => candidate.nearby).map(({ path }) => path);
  if (nearby.length > 0) return nearby;
  const others = candidates.slice(0, 5).map(({ path }) => `\n  --log ${shellWord(path)}`);
  throw new UserError(
    `Found no log under this folder. Name one with --log PATH${others.length > 0 ? ', such as:' : '.'}${others.join('')}`,
    2,
  );
}

async function planToken(answers: Answers, admin: ClientOptions | undefined, asking: boolean): Promise<TokenPlan> {
  const { server, backendUrl } = answers;
  if (process.env.MCP_TOKEN) return { notes: ['It reads the token from MCP_TOKEN, which is set.'] };
  const file = openTokenFile(server, backendUrl);
  const kept = { tokenFile: file.path, notes: [`The token is in ${file.path}`] };

  const isNew = admin && !(await isRegistered(admin, server));
  if (isNew) {
    const body = { serverName: server, token: file.saved };
    const { ingestToken } = await callBackend<{ ingestToken: string }>(admin, 'POST', '/api/servers', body);
    if (!file.saved) file.save(ingestToken);
    return { ...kept, notes: [`Registered ${server}. Its token is in ${file.path}`, await waysToRead(admin, server)] };
  }
  if (file.saved) return kept;
  const pasted = asking && (await askToken(server));
  if (pasted) {
    file.save(pasted);
    return kept;
  }
  const source = admin
    ? `${server} is registered already; \`server-doctor-forwarder server rotate ${server}\` makes a new one.`
    : `\`server-doctor-forwarder register ${server}\` prints one, on the backend's machine.`;
  return { notes: [`Set MCP_TOKEN to the ingest token. ${source}`] };
}

async function isRegistered(admin: ClientOptions, server: string): Promise<boolean> {
  const { servers } = await callBackend<{ servers: { serverName: string }[] }>(admin, 'GET', '/api/servers');
  return servers.some(({ serverName }) => serverName === server);
}

async function waysToRead(admin: ClientOptions, server: string): Promise<string> {
  const body = { role: 'read', name: `init ${server}` };
  const { token, mcpUrl } = await callBackend<{ token: string; mcpUrl: string }>(admin, 'POST', '/api/tokens', body);
  return `Once it runs, see the diagnosis (this link holds a read-only token):
  ${signInLink(mcpUrl.replace(/\/mcp$/, ''), token, server)}
or connect an MCP client, such as Claude Code:
  ${mcpConnectCommand(mcpUrl, token)}`;
}
