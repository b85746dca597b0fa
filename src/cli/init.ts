import { UserError } from '../common/errors.js';
import { ownCommand, shellWord } from '../common/shell.js';
import { isPublicPlainHttp } from '../common/urls.js';
import { type Answers, answerProblems, givenLogs, type LogAnswers, serverNameOf } from '../forwarder/init/answers.js';
import { findLogs } from '../forwarder/init/find-logs.js';
import { findServices } from '../forwarder/init/find-services.js';
import { askAnswers } from '../forwarder/init/questions.js';
import { refuseUnwritable, writeConfig } from '../forwarder/init/write-config.js';
import { type ClientOptions, findBackend } from './backend-connection.js';
import { planToken } from './init-token.js';
import { printLine } from './output.js';

export type InitOptions = Partial<Answers> & ClientOptions & { config?: string; yes?: boolean };

const DEFAULT_BACKEND_URL = 'http://127.0.0.1:8080';
const MAX_SUGGESTIONS = 5;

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
  const answers = asking
    ? await askAnswers(options, defaults)
    : { ...defaults, healthUrl: [], ...options, ...(givenLogs(options) ?? (await findNearbyLogs(process.cwd()))) };
  const canRegister = answers.backendUrl.replace(/\/+$/, '') === knownUrl;
  const { tokenFile, notes } = await planToken(answers, canRegister ? options : undefined, asking);
  writeConfig(file, answers, tokenFile);

  if (isPublicPlainHttp(new URL(answers.backendUrl))) {
    notes.push(
      'That backend URL would carry the token in clear text: use https://, or add backend.allowPlainHttp: true.',
    );
  }
  if (answers.container.length > 0) {
    notes.push(
      "Whoever can use the Docker socket has root's power. For a read-only proxy in its place, see docs/containers.md.",
    );
  }
  const config = `--config ${shellWord(file)}`;
  const next = `Try it:    ${ownCommand()} check ${config}\nStart it:  ${ownCommand()} ${config}`;
  printLine(
    [`Wrote ${file} for ${[...answers.log, ...answers.container, ...answers.journal].join(', ')}`, ...notes, next].join(
      '\n\n',
    ),
  );
}

/** The URL of a backend on this machine, or of the one that SERVER_DOCTOR_URL and SERVER_DOCTOR_TOKEN name. */
function knownBackendUrl(options: ClientOptions): string | undefined {
  try {
    return findBackend(options).url;
  } catch (error) {
    if (options.dataDir || process.env.SERVER_DOCTOR_URL) throw error;
    return undefined;
  }
}

/** The files under the folder, or else the containers of its compose project. */
async function findNearbyLogs(folder: string): Promise<LogAnswers> {
  const files = findLogs(folder);
  const log = files.filter(({ nearby }) => nearby).map(({ path }) => path);
  const services = log.length > 0 ? [] : await findServices(folder);
  const container = services.filter(({ nearby }) => nearby).map(({ name }) => name);
  if (log.length + container.length > 0) return { log, container, journal: [] };
  const others = [
    ...files.slice(0, MAX_SUGGESTIONS).map(({ path }) => `\n  --log ${shellWord(path)}`),
    ...services.slice(0, 2 * MAX_SUGGESTIONS).map(({ kind, name }) => `\n  --${kind} ${shellWord(name)}`),
  ];
  throw new UserError(
    `Found no log under this folder. Name one with --log PATH, --container NAME or --journal UNIT${others.length > 0 ? ', such as:' : '.'}${others.join('')}`,
    2,
  );
}
