import { UserError } from '../common/errors.js';
import { ownCommand, shellWord } from '../common/shell.js';
import { isPublicPlainHttp } from '../common/urls.js';
import { type Answers, answerProblems, serverNameOf } from '../forwarder/init/answers.js';
import { findLogs, type LogCandidate } from '../forwarder/init/find-logs.js';
import { askAnswers } from '../forwarder/init/questions.js';
import { refuseUnwritable, writeConfig } from '../forwarder/init/write-config.js';
import { type ClientOptions, findBackend } from './backend-connection.js';
import { planToken } from './init-token.js';
import { say } from './output.js';

export type InitOptions = Partial<Answers> & ClientOptions & { config?: string; yes?: boolean };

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
  say([`Wrote ${file} for ${answers.log.join(', ')}`, ...notes, next].join('\n\n'));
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
