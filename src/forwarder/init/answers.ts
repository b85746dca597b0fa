import { basename } from 'node:path';
import { SERVER_NAME_PATTERN } from '../../protocol/limits.js';
import { checkSettings } from '../config/check-settings.js';
import type { ConfigProblem } from '../config/config-source.js';
import { settingsSchema } from '../config/schema.js';

/** What `init` needs to know, from flags or from questions. */
export interface Answers {
  server: string;
  backendUrl: string;
  log: string[];
  container: string[];
  journal: string[];
  healthUrl: string[];
  actuatorUrl?: string;
}

export type LogAnswers = Pick<Answers, 'log' | 'container' | 'journal'>;

const ANSWER_OF_KEY: Record<string, keyof Answers> = {
  server: 'server',
  backend: 'backendUrl',
  path: 'log',
  container: 'container',
  journal: 'journal',
  health: 'healthUrl',
  metrics: 'actuatorUrl',
};

/** By the config's own rules, so that `init` never writes a value that the daemon refuses. */
export function answerProblems(answers: Partial<Answers>): Map<keyof Answers, string> {
  const { server, backendUrl, log = [], container = [], journal = [], healthUrl = [], actuatorUrl } = answers;
  const settings = {
    server,
    backend: { url: backendUrl },
    logs: [
      ...log.map((path) => ({ path })),
      ...container.map((container) => ({ container })),
      ...journal.map((journal) => ({ journal })),
    ],
    health: healthUrl.map((url) => ({ url })),
    metrics: { actuatorUrl },
  };
  const problems: ConfigProblem[] = [];
  checkSettings(settingsSchema, settings, problems);
  return new Map(
    problems.map(({ path, message }) => [
      ANSWER_OF_KEY[String(path[0] === 'logs' ? path[2] : path[0])] ?? 'server',
      message,
    ]),
  );
}

/** Undefined if the flags name no log of any kind. */
export function givenLogs({ log, container, journal }: Partial<Answers>): LogAnswers | undefined {
  return (log ?? container ?? journal) && { log: log ?? [], container: container ?? [], journal: journal ?? [] };
}

export function serverNameOf(folder: string): string {
  const name =
    basename(folder)
      .match(/[\p{L}\p{N}._-]+/gu)
      ?.join('-') ?? '';
  return SERVER_NAME_PATTERN.test(name) ? name : 'my-server';
}
