import { matchAt, type Rule, type Secret, secretOf } from './secret.js';

/** Not inside a longer word. An escape such as `\n` or `%20` ends with a letter or digit, yet ends a word. */
const notAfter = (characters: string): string => `(?<![${characters}](?<!\\\\[nrt]|%[0-9A-F]{2}|\\\\u00..))`;
export const SLASH = '(?:\\\\{0,7}/|%2F)';
const NEWLINE = '(?:\\n|\\\\{1,8}n)';

const KEY_EDGE = '[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----';
export const KEY_BEGINS: RegExp = new RegExp(`-----BEGIN${KEY_EDGE}`);
export const KEY_ENDS: RegExp = new RegExp(`-----END${KEY_EDGE}`);

function shape(clues: string[], source: string, flags = ''): Rule {
  const pattern = new RegExp(source, `dy${flags}`);
  return {
    clues,
    secretAt(text: string, at: number): Secret | undefined {
      const match = matchAt(pattern, text, at);
      return match ? secretOf(match) : undefined;
    },
  };
}

function apiKey(prefixes: string, rest: string): Rule {
  const clues = prefixes.split(' ');
  return shape(clues, `${notAfter('A-Za-z0-9')}(?:${clues.join('|').replaceAll('.', '\\.')})${rest}`);
}

export const KNOWN_SHAPES: Rule[] = [
  apiKey('AKIA ASIA', '[A-Z0-9]{16}\\b'), // AWS
  apiKey('ghp_ gho_ ghu_ ghs_ ghr_ github_pat_', '\\w{20,}'),
  apiKey('glpat- GOCSPX- AIza', '[\\w-]{20,}'), // GitLab, Google
  apiKey('ya29.', '[\\w.-]{20,}'), // Google
  apiKey('xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-', '\\d[A-Za-z0-9-]{9,}'), // Slack
  apiKey('sk_live_ sk_test_ rk_live_ rk_test_ whsec_', '[A-Za-z0-9]{10,}'), // Stripe
  apiKey('sk-', '(?:(?:ant|proj|svcacct|admin|or)-[\\w-]{16,}|[A-Za-z0-9]{20}[\\w-]*)'), // Anthropic, OpenAI
  apiKey('npm_', '[A-Za-z0-9]{36}'),
  shape(['eyJ'], `${notAfter('\\w-')}eyJ[\\w-]{7,}={0,2}\\.[\\w.=-]{2,}[\\w=-]`), // JWT
  // In a sentence, "Bearer" is followed by an ordinary word.
  shape(
    ['bearer'],
    'bearer(?: {1,9}|%20)(?=[\\w.~+/-]{0,20}[\\d=]|[\\w.~+/-]{20})([\\w.~+/-]{6,999}={0,2})(?![=\\w])',
    'i',
  ),
  // A block with no end reaches to the end of the record, or of the JSON string that holds it.
  shape(['-----BEGIN'], `${KEY_BEGINS.source}.*?(?:${KEY_ENDS.source}|(?=(?<!\\\\)\\\\*"[ \\t]*(?:[,}\\]]|$))|$)`, 's'),
  shape(
    ['webhooks'],
    `(?<=discord(?:app)?\\.com${SLASH}api${SLASH}(?:v\\d\\d?${SLASH})?)webhooks${SLASH}(\\d+${SLASH}[\\w-]+)`,
    'i',
  ),
  shape(['hooks.slack'], `hooks\\.slack\\.com${SLASH}[a-z]+${SLASH}((?:[\\w-]+${SLASH}){0,4}[\\w-]+)`, 'i'),
  shape(
    ['password', 'passwd', 'secret', 'token', 'apikey', 'api_key'],
    '(?<=<[\\w:-]{0,40})(?:password|passwd|secret|token|api_?key)(?: [^<>]{0,200})?>(?:<!\\[CDATA\\[)?([^<>"\\n]{1,4096}?)(?:\\]\\]>)?<\\\\?/',
    'i',
  ),
  // A variable may name its service last, as in `API_KEY_OPENAI`.
  shape(
    ['password', 'secret', 'token', 'api_key'],
    '(?:PASSWORD|SECRET|TOKEN|API_KEY)_(?!NAME|ID|FILE|PATH|DIR|VERSION)[A-Z]{2,20}=(?=\\w{0,64}[a-z])(?=[A-Za-z_]{0,64}\\d)([\\w+/=-]{8,})',
  ),
  shape(
    ['password', 'secret', 'token'],
    `(?:password|secret|token)\\\\{0,15}" value=\\\\{0,15}"([^"\\\\\\n]{1,4096})`,
    'i',
  ),
  // PHP's serialize().
  shape(
    ['password', 'secret', 'token'],
    '(?:password|secret|token)\\\\{0,15}";s:\\d+:\\\\{0,15}"([^"\\\\\\n]{1,4096})',
    'i',
  ),
  // A YAML block, up to the next key.
  shape(
    ['password', 'secret', 'token'],
    `(?:password|secret|token): [|>][-+]?${NEWLINE} +([^\\n"\\\\]+(?:${NEWLINE} +[\\w+/=.-]+(?![^\\n"\\\\])){0,200})`,
    'i',
  ),
  // In a connection string, a password may hold spaces.
  shape(['password', 'pwd='], `(?<=;)(?:password|pwd)=([^;="'\\\\\\n]{1,100});`, 'i'),
  shape(['%3A%2F%2F'], '%3A%2F%2F[\\w.-]{0,128}%3A((?:[\\w.~!*+-]|%(?!2F)[\\dA-F]{2}){1,256})%40', 'i'),
  shape(['identified'], "identified (?:with \\w{1,40} )?by '([^'\\n]{1,256})'", 'i'),
  shape(['mysql'], `mysql(?:dump|admin)? (?:[^ \\n]{1,100} ){0,12}?-p['"]?([^ \\n"'\\\\]{1,256})`),
  shape(['telegram'], `telegram\\.org${SLASH}bot(\\d{5,16}(?::|%3A)[\\w-]{30,})`),
  // Django's cookie. A number under this name is some other program's counter.
  shape(['sessionid'], 'sessionid=(?=\\d{0,32}[a-z])([a-z0-9]{32})\\b'),
  shape(['curl '], `curl [^\\n]{0,300}?(?:-u|--user) \\\\*['"]?[^ :\\n]{1,100}:([^ \\n"'\\\\]+)`),
];
