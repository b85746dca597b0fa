import { confirm, isCancel, multiselect, password, text } from '@clack/prompts';
import { UserError } from '../../common/errors.js';
import { formatAgo, plural, printable } from '../../common/format.js';
import { tokenProblem } from '../config/token.js';
import { type Answers, answerProblems } from './answers.js';
import type { LogCandidate } from './find-logs.js';

const MAX_CHOICES = 12;
const ANOTHER_PATH = '';

/** Asks for whatever the flags left open. */
export async function askAnswers(
  given: Partial<Answers>,
  defaults: Pick<Answers, 'server' | 'backendUrl'>,
  candidates: LogCandidate[],
): Promise<Answers> {
  const server = given.server ?? (await askText('server', 'What is this server called?', defaults.server));
  const backendUrl = given.backendUrl ?? (await askText('backendUrl', 'Where is the backend?', defaults.backendUrl));
  const log = given.log ?? (await askLogs(candidates.slice(0, MAX_CHOICES)));
  const healthUrl = given.healthUrl ?? (await askText('healthUrl', "The app's health URL (Enter for none)", ''));
  return { server, backendUrl, log, healthUrl, actuatorUrl: given.actuatorUrl ?? (await askActuator(healthUrl)) };
}

export async function askToken(server: string): Promise<string> {
  const token = await answered(
    password({
      message: `The ingest token of ${server} (Enter to set MCP_TOKEN later)`,
      validate: (value) => (value?.trim() ? tokenProblem(value.trim()) : undefined),
    }),
  );
  return token.trim();
}

async function askText(key: keyof Answers, message: string, fallback: string): Promise<string> {
  const validate = (value: string = ''): string | undefined =>
    answerProblems({ [key]: value.trim() || fallback }).get(key);
  return (
    (await answered(text({ message, placeholder: fallback, defaultValue: fallback, validate }))).trim() || fallback
  );
}

async function askLogs(candidates: LogCandidate[]): Promise<string[]> {
  const options = candidates.map(({ path, files, modifiedAt }) => ({
    value: path,
    label: printable(`${path} (${plural(files, 'file')}, written ${formatAgo(modifiedAt)})`),
  }));
  const chosen =
    options.length === 0
      ? [ANOTHER_PATH]
      : await answered(
          multiselect({
            message: 'Which logs? Space selects, Enter goes on.',
            options: [...options, { value: ANOTHER_PATH, label: 'Another path' }],
            initialValues: candidates.filter(({ nearby }) => nearby).map(({ path }) => path),
          }),
        );
  if (!chosen.includes(ANOTHER_PATH)) return chosen;
  const validate = (value?: string): string | undefined => (value?.trim() ? undefined : 'Give a file, folder or glob');
  const typed = await answered(text({ message: 'Where does the app write its log?', validate }));
  return chosen.map((path) => path || typed.trim());
}

async function askActuator(healthUrl: string): Promise<string | undefined> {
  const metricsUrl = healthUrl.replace(/\/actuator\/health\b.*$/, '/actuator/metrics');
  if (metricsUrl === healthUrl) return undefined;
  return (await answered(confirm({ message: "Also read the JVM's CPU and heap from Actuator?" })))
    ? metricsUrl
    : undefined;
}

async function answered<Answer>(question: Promise<Answer>): Promise<Exclude<Answer, symbol>> {
  const answer = await question;
  if (isCancel(answer)) throw new UserError('Cancelled. Nothing was written.');
  return answer as Exclude<Answer, symbol>;
}
