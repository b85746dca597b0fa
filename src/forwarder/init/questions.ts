import { confirm, isCancel, multiselect, password, text } from '@clack/prompts';
import { UserError } from '../../common/errors.js';
import { formatAgo, plural, printable } from '../../common/format.js';
import { tokenProblem } from '../config/token.js';
import { type Answers, answerProblems, givenLogs, type LogAnswers } from './answers.js';
import { findLogs } from './find-logs.js';
import { findServices } from './find-services.js';

const MAX_CHOICES = 12;
const ACTUATOR_HEALTH = /\/actuator\/health\b.*$/;

interface Choice {
  kind: keyof LogAnswers;
  name: string;
  label: string;
  nearby: boolean;
}

const ANOTHER_PATH: Choice = { kind: 'log', name: '', label: 'Another path', nearby: false };

/** Asks for whatever the flags left open. */
export async function askAnswers(
  given: Partial<Answers>,
  defaults: Pick<Answers, 'server' | 'backendUrl'>,
): Promise<Answers> {
  const server = given.server ?? (await askText('server', 'What is this server called?', defaults.server));
  const backendUrl = given.backendUrl ?? (await askText('backendUrl', 'Where is the backend?', defaults.backendUrl));
  const logs = givenLogs(given) ?? (await askLogs(process.cwd()));
  const healthUrl =
    given.healthUrl ?? [await askText('healthUrl', "The app's health URL (Enter for none)", '')].filter(Boolean);
  return { server, backendUrl, ...logs, healthUrl, actuatorUrl: given.actuatorUrl ?? (await askActuator(healthUrl)) };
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
  const validate = (value: string = ''): string | undefined => {
    const answer = value.trim() || fallback;
    return answerProblems({ [key]: key === 'healthUrl' ? [answer].filter(Boolean) : answer }).get(key);
  };
  return (
    (await answered(text({ message, placeholder: fallback, defaultValue: fallback, validate }))).trim() || fallback
  );
}

async function askLogs(folder: string): Promise<LogAnswers> {
  const files = findLogs(folder).map(({ path, files, modifiedAt, nearby }): Choice => {
    const label = `${path} (${plural(files, 'file')}, written ${formatAgo(modifiedAt)})`;
    return { kind: 'log', name: path, label, nearby };
  });
  const services = (await findServices(folder)).map((service) => ({
    ...service,
    label: `${service.kind}: ${service.name}`,
  }));
  const found = [
    files,
    services.filter(({ kind }) => kind === 'container'),
    services.filter(({ kind }) => kind === 'journal'),
  ].flatMap((choices): Choice[] => choices.slice(0, MAX_CHOICES));
  const chosen =
    found.length === 0
      ? [ANOTHER_PATH]
      : await answered(
          multiselect({
            message: 'Which logs? Space selects, Enter goes on.',
            options: [...found, ANOTHER_PATH].map((choice) => ({ value: choice, label: printable(choice.label) })),
            initialValues: found.filter(({ nearby }) => nearby),
          }),
        );
  const validate = (value?: string): string | undefined => (value?.trim() ? undefined : 'Give a file, folder or glob');
  const typed = chosen.includes(ANOTHER_PATH)
    ? await answered(text({ message: 'Where does the app write its log?', validate }))
    : '';
  const answers: LogAnswers = { log: [], container: [], journal: [] };
  for (const { kind, name } of chosen) answers[kind].push(name || typed.trim());
  return answers;
}

async function askActuator(healthUrls: string[]): Promise<string | undefined> {
  const metricsUrl = healthUrls.find((url) => ACTUATOR_HEALTH.test(url))?.replace(ACTUATOR_HEALTH, '/actuator/metrics');
  if (!metricsUrl) return undefined;
  return (await answered(confirm({ message: "Also read the JVM's CPU and heap from Actuator?" })))
    ? metricsUrl
    : undefined;
}

async function answered<Answer>(question: Promise<Answer>): Promise<Exclude<Answer, symbol>> {
  const answer = await question;
  if (isCancel(answer)) throw new UserError('Cancelled. Nothing was written.');
  return answer as Exclude<Answer, symbol>;
}
