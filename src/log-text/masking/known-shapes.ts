import { ANY_QUOTE, type MaskRule, NEWLINE, type ReportSecret, scannerRule, secretOf, shapeRule } from './secret.js';
import { isRandom, isWords } from './value-kinds.js';

// Secrets that need no name, since their shape gives them away.

/** Not inside a longer word. An escape such as `\n` or `%20` ends with a letter or digit, yet ends a word. */
const notAfter = (characters: string): string => `(?<![${characters}](?<!\\\\[nrt]|%[0-9A-F]{2}|\\\\u00..))`;
const BASE64 = '(?:[A-Za-z0-9+/]|\\\\{1,7}/)';

const KEY_EDGE = '[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----';
export const KEY_BEGINS: RegExp = new RegExp(`-----BEGIN${KEY_EDGE}`);
export const KEY_ENDS: RegExp = new RegExp(`-----END${KEY_EDGE}`);
/** Base64 on one line or many. */
const KEY_BODY = `${BASE64}{30,16384}(?:(?:(?:\\r|\\\\{1,8}r)?${NEWLINE}[ \\t]{0,40}| )${BASE64}{40,100}){0,200}(?:${NEWLINE}${BASE64}{2,39}(?==|$|\\n|\\\\|"[,}]))?={0,2}`;

function prefixed(prefixes: string, rest: string, accepts?: (value: string) => boolean): MaskRule {
  const keywords = prefixes.split(' ');
  return shapeRule(
    keywords,
    `${notAfter('A-Za-z0-9')}(?:${keywords.join('|').replace(/[.$]/g, '\\$&')})${rest}`,
    '',
    accepts,
  );
}

/** Prefixes that no word has, before a long random string. */
const VENDOR_PREFIXES = [
  'ghp_ gho_ ghu_ ghs_ ghr_ github_pat_', // GitHub
  'glpat- gldt- glrt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941', // GitLab
  'GOCSPX- AIza ya29. 1//0', // Google
  'shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp- shippo_live_ shippo_test_ EZAK EZTK FLWSECK', // Shopify, Square, Shippo, EasyPost, Flutterwave
  'dop_v1_ doo_v1_ dor_v1_ HRKU- fo1_ fm1a_ fm1r_ fm2_ tskey- sha256~', // DigitalOcean, Heroku, Fly.io, Tailscale, OpenShift
  'hvs. hvb. hvr. dp.pt. dp.st. dp.ct. dp.sa. ops_eyJ AGE-SECRET-KEY-1', // Vault, Doppler, 1Password, age
  'pypi-AgE rubygems_ dckr_pat_ dckr_oat_ AKCp cmVmd CLOJARS_', // package registries
  'glsa_ glc_ eyJrIjoi sntrys_ sntryu_ dt0c01. NRAK- NRII-', // Grafana, Sentry, Dynatrace, New Relic
  'pscale_tkn_ pscale_pw_ pscale_oauth_ sbp_ sb_secret_', // PlanetScale, Supabase
  'xkeysib- xsmtpsib- lin_api_ ntn_ PMAK- figd_ pat-na1- pat-eu1- sgp_ pnu_', // Brevo, Linear, Notion, Postman, Figma, HubSpot, Sourcegraph, Prefect
  'gsk_ xai- pplx- nvapi- lsv2_ pcsk_ ABSK bedrock-api-key-', // Groq, xAI, Perplexity, NVIDIA, LangSmith, Pinecone, Bedrock
].join(' ');

const VENDOR_KEYS: MaskRule[] = [
  prefixed(
    VENDOR_PREFIXES,
    '[\\w+/-]{3,4096}(?:\\.[\\w-]{2,4096}){0,3}={0,2}',
    (key) => /[A-Za-z\d]{16}/.test(key) || isRandom(key),
  ),
  prefixed('AKIA ASIA ABIA ACCA', '[A-Z0-9]{16}\\b'), // AWS
  prefixed('ATATT3', '[\\w+/=-]{40,}'), // Atlassian
  prefixed('LTAI', '[A-Za-z0-9]{12,20}\\b'), // Alibaba
  prefixed('xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-', '\\d[A-Za-z0-9-]{9,}'), // Slack
  prefixed('sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_', '[A-Za-z0-9]{10,}'), // Stripe
  prefixed('sk-', '(?:(?:ant|proj|svcacct|admin|or)-[\\w-]{16,}|[A-Za-z0-9]{20}[\\w-]*)'), // Anthropic, OpenAI
  prefixed('npm_ hf_ r8_ api_org_', '[A-Za-z0-9]{30,}'), // npm, Hugging Face, Replicate
  prefixed('dapi key- pul-', '[a-z0-9]{32,40}\\b'), // Databricks, Mailgun, Pulumi
  prefixed('SG.', '[\\w-]{16,32}\\.[\\w-]{16,}'), // SendGrid
  prefixed('EAAA EAAB EAAC EAAD EAAE EAAF EAAG EAAM', '[\\w-]{56,}'), // Square, Meta
  prefixed('re_', '[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\\b', isRandom), // Resend
  prefixed('MTA MTE MTI MTM MTQ', '[\\w-]{21,25}\\.[\\w-]{6}\\.[\\w-]{27,}'), // Discord
  shapeRule(
    [...'123456789'].map((digit) => `-us${digit}`),
    '(?<=\\b([a-f0-9]{32}))-us\\d',
  ), // Mailchimp
  prefixed('secret_', '[A-Za-z0-9]{43}\\b', isRandom), // Notion
  shapeRule(['.atlasv1.'], '\\.atlasv1\\.([\\w=-]{40,})'), // Terraform Cloud
  shapeRule(['7Q~', '8Q~'], '(?<=(?<![\\w~.])[\\w~.-]{3})\\dQ~([\\w~.-]{31,34})'), // Microsoft Entra
  shapeRule([':AA', '%3AAA'], '(?<=\\d{8})(?::|%3A)(AA[\\w-]{30,})'), // Telegram
  shapeRule(['telegram'], `telegram\\.org\\\\{0,7}/bot(\\d{5,16}(?::|%3A)[\\w-]{30,})`),
];

const HASH_BODY = `(?:[\\w.$=+,:-]|\\\\{0,7}/){19,400}(?:[\\w=+]|\\\\{0,7}/|\\.(?! ))`;
const PASSWORD_HASHES: MaskRule[] = [
  prefixed('$2a$ $2b$ $2x$ $2y$', '\\d\\d\\$(?:[A-Za-z0-9.]|\\\\{0,7}/){20,53}'),
  prefixed(
    '$argon2 argon2$argon2 $scrypt$ $pbkdf2 $apr1$ $1$ $5$ $6$ $7$ $y$ $P$ $S$ pbkdf2_sha pbkdf2:sha scrypt: scrypt$ SCRAM-SHA-256$',
    HASH_BODY,
    (hash) => /[A-Za-z\d./+]{20}/.test(hash),
  ),
  shapeRule(['{SSHA', '{SHA}', '{SMD5}'], `\\{\\w{3,7}\\}${BASE64}{20,200}={0,2}`), // LDAP
  prefixed('AQAAAAEAA AQAAAAIAA', `${BASE64}{60,200}={0,2}`), // ASP.NET Identity
];

const decoded = (base64: string): string => Buffer.from(base64.slice(0, 100), 'base64').toString('latin1');

const PRIVATE_KEYS: MaskRule[] = [
  // A block with no end reaches to the end of the record, or of the JSON string that holds it.
  shapeRule(
    ['-----BEGIN'],
    `${KEY_BEGINS.source}.*?(?:${KEY_ENDS.source}|(?=(?<!\\\\)\\\\*"[ \\t]*(?:[,}\\]]|$))|$)`,
    's',
  ),
  // In DER, a private key starts with a version number, where a certificate or a public key starts with a sequence.
  prefixed('MII', `[A-Za-z0-9+/]{2}[AQgw]IBA${KEY_BODY}`),
  prefixed('MIGE MIGH MIGT MIGk MIG2 MIG/ MIHc MIHu', `AgE[AB]${KEY_BODY}`),
  prefixed('MC4C MEEC MEcC MHQC MHcC', `AQ[AE]${KEY_BODY}`),
  prefixed('b3BlbnNzaC1rZXktdjE', KEY_BODY), // OpenSSH
  // A whole PEM file in base64, as Kubernetes holds it.
  prefixed('LS0tLS1CRUdJTi', KEY_BODY, (file) => decoded(file).includes('PRIVATE KEY')),
];

/** The members of a JSON Web Key that a public one lacks. */
const PRIVATE_MEMBER = /"(?:d|p|q|dp|dq|qi|k)": ?"([\w-]{20,})"/dg;

function scanWebKeys(text: string, report: ReportSecret): void {
  for (const match of text.matchAll(PRIVATE_MEMBER)) report(secretOf(match));
}

const PROTOCOLS: MaskRule[] = [
  scannerRule(['"kty'], '"kty\\\\*":', scanWebKeys),
  shapeRule(
    ["'auth'", '"auth"', '"auth\\'],
    `(?<=name\\\\*"?: ?\\\\*).auth${ANY_QUOTE},[ \\n]*\\\\*"?args\\\\*"?: ?\\[ ?(?:${ANY_QUOTE}\\w+${ANY_QUOTE}, ?)?${ANY_QUOTE}([^"'\\\\\\n]{1,512})`,
  ),
  shapeRule(['eyJ'], `${notAfter('\\w-')}eyJ[\\w-]{7,}={0,2}\\.[\\w.=-]{2,}[\\w=-]`), // JWT
  // In a sentence, "Bearer" is followed by an ordinary word.
  shapeRule(
    ['bearer'],
    'bearer(?: {1,9}|%20)(?=[\\w.~+/-]{0,20}[\\d=]|[\\w.~+/-]{20})([\\w.~+/-]{6,999}={0,2})(?![=\\w])',
    'i',
  ),
  shapeRule(
    ['basic '],
    `Basic (${BASE64}{8,999}={0,2})`,
    '',
    (pair) => /^[ -~]+:[ -~]*$/.test(decoded(pair)) && !isWords(pair),
  ),
  // Redis, SMTP, IMAP and FTP, as their clients and monitors show them.
  shapeRule([' LOGIN '], `(?<=\\d) LOGIN [^ \\n]{1,100} ${ANY_QUOTE}([^"'\\\\\\n]{1,512})`),
  shapeRule(['AUTH '], `AUTH (?:PLAIN|LOGIN|XOAUTH2) (${BASE64}{8,999}={0,2})`, '', (value) => !isWords(value)),
  shapeRule(
    ['AUTH"', 'AUTH\\'],
    `(?<=")auth${ANY_QUOTE} (?:${ANY_QUOTE}[^ "]{1,64}" )?${ANY_QUOTE}([^"\\\\\\n]{1,512})`,
    'i',
  ),
  shapeRule(
    ['identified'],
    `identified (?:with \\w{1,40} )?(?:by|as) (?:password )?(?:'([^'\\n]{1,256})'|${ANY_QUOTE}([^"\\\\\\n]{1,256})|(?<=BY )(?=\\w{0,64}\\d)([\\w#$]{6,64}))`,
    'i',
  ),
];

export const KNOWN_SHAPES: MaskRule[] = [...VENDOR_KEYS, ...PASSWORD_HASHES, ...PRIVATE_KEYS, ...PROTOCOLS];
