import { type ChatEvent, type ChatFailureCode, chatError } from './events.js';

interface Cause {
  code: ChatFailureCode;
  /** Matched against the CLI's output. */
  pattern: RegExp;
  advice: string;
}

/** The first match wins. `login` is last, since proxy and usage-limit messages contain its words too. */
const CAUSES: Cause[] = [
  {
    code: 'proxy',
    pattern: /\b407\b|proxy auth/i,
    advice:
      "The proxy between the backend and Anthropic wants a password. Put it in the backend's HTTPS_PROXY, as http://USER:PASSWORD@HOST:PORT.",
  },
  {
    code: 'billing',
    pattern: /credit balance|billing[_ ]error|\b402\b/i,
    advice: "The Anthropic account's credit is too low. Add credit in the Claude Console, or use another account.",
  },
  {
    code: 'usage_limit',
    pattern:
      /(?:usage|rate|spend|session|weekly)[ _-]limit|hit your .{0,30}limit|out of (?:extra )?usage|limiting requests|\b429\b/i,
    advice: 'The Claude account has reached a usage limit. Ask again when it resets, or raise the limit.',
  },
  {
    code: 'overloaded',
    pattern: /overloaded|high (?:load|demand)|API Error:? \(?5\d\d\b|\b529\b/i,
    advice: "Anthropic's service is overloaded or failing. Ask again in a few minutes, and see status.claude.com.",
  },
  {
    code: 'network',
    pattern: /unable to connect|connection (?:error|refused)|request timed out|certificate|ENOTFOUND|ECONN|ETIMEDOUT/i,
    advice: "The claude CLI cannot reach Anthropic. Check the backend's network, HTTPS_PROXY and NODE_EXTRA_CA_CERTS.",
  },
  {
    code: 'login',
    pattern: /\/login|not logged in|api key|authenticat|oauth|unauthorized/i,
    advice:
      "The claude CLI is not signed in. Run `claude` once as the backend's user and sign in. For a service, start the backend with CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`, or with ANTHROPIC_API_KEY.",
  },
];

const quote = (output: string): string => (output.trim() ? ` It said: ${output.trim().slice(-500)}` : '');

/** The error that fits `output` from the CLI, if they name a cause that we know. */
export function knownFailure(output: string): ChatEvent | undefined {
  const cause = CAUSES.find(({ pattern }) => pattern.test(output));
  return cause && chatError(cause.code, cause.advice + quote(output));
}

/** The error for a run that failed with `output` from the CLI. */
export function cliFailure(what: string, output: string): ChatEvent {
  const update = /unknown option|version/i.test(output) ? ', and run `claude update`' : '';
  const advice = `The claude CLI ${what}. Check that \`claude -p hello\` works for the backend's user${update}.`;
  return knownFailure(output) ?? chatError('cli_failed', advice + quote(output));
}
