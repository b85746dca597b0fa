import * as z from 'zod/mini';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { parseHttpUrl } from '../../common/urls.js';
import { isTimezone } from '../../log-text/timezone.js';
import { patternProblem } from '../../log-text/user-pattern.js';
import { ALLOWED_GLOB } from '../../protocol/actions.js';
import { SERVER_NAME_PATTERN, SERVER_NAME_RULE } from '../../protocol/limits.js';
import { LEVELS } from '../../protocol/wire.js';
import { LOG_FORMATS } from './config.js';
import {
  about,
  checked,
  count,
  defaulted,
  duration,
  httpUrl,
  list,
  oneOf,
  optional,
  readHttpUrl,
  refuse,
  section,
  size,
  text,
  toggle,
} from './fields.js';
import { tokenProblem } from './token.js';

function readBackendUrl(value: string): string {
  const url = readHttpUrl(value);
  if (url.username || url.password) refuse('must not hold a user or password; the token goes in backend.token');
  if (url.search || url.hash) refuse('must not hold a ? or # part');
  if (/\/api\/servers(?:\/|$)|\/mcp\/?$/.test(url.pathname))
    refuse("must be the backend's base URL, without /api/servers/… or /mcp");
  return url.href.replace(/[/?#]+$/, '');
}

function readEncoding(label: string): string {
  let encoding: string;
  try {
    // Korean Windows calls its superset of EUC-KR by names that the Encoding Standard lacks.
    encoding = new TextDecoder(label.replace(/^(?:cp|ms)-?949$/i, 'euc-kr')).encoding;
  } catch {
    return refuse('is not an encoding that Node.js knows; use a name such as utf-8, euc-kr, shift_jis or latin1');
  }
  return /^utf-16|^iso-2022/.test(encoding)
    ? refuse('UTF-16 and ISO-2022 logs cannot be read; have the app write UTF-8')
    : encoding;
}

const timezone = checked((zone) =>
  isTimezone(zone) ? undefined : 'must be a zone such as Asia/Seoul or UTC, or an offset such as +09:00',
);

const filled = checked((value) => (value.trim() ? undefined : 'is empty; give it a value'));

const shortName = checked((name) =>
  /^.{1,100}$/.test(name) ? undefined : 'must be one line of at most 100 characters',
);

function readDockerSocket(value: string): string {
  if (!value.includes('://') || value.startsWith('unix://')) return value.replace('unix://', '');
  const url = URL.parse(value.replace(/^http:/, 'tcp:'));
  return url?.protocol === 'tcp:' && url.hostname
    ? `tcp://${url.hostname}:${url.port || 2375}`
    : refuse("must be a socket's path, or a socket proxy's address such as tcp://docker-proxy:2375");
}

const allowedGlob = checked((glob) =>
  ALLOWED_GLOB.test(glob) ? undefined : 'must be one container or service name, with only * and ? as wildcards',
);

const backend = section({
  url: about("The backend's base URL. It may have a path prefix.", text(readBackendUrl)),
  token: optional("This server's ingest token. Write ${MCP_TOKEN} to keep it out of the file.", checked(tokenProblem)),
  tokenFile: optional('A file that holds the token, in place of `token`.', text()),
  allowPlainHttp: defaulted(
    'Allow http:// to a public host, where the token travels in clear text.',
    toggle(),
    'false',
  ),
  caFile: optional("A PEM file of the private CA that signed the backend's certificate.", text()),
  timeout: defaulted('The deadline of one request.', duration(100, HOUR_MS), '10s'),
  metricsUrl: optional('A full URL for metrics, when they go elsewhere than under `url`.', httpUrl()),
  healthUrl: optional('A full URL for health checks, when they go elsewhere than under `url`.', httpUrl()),
});

const logFields = section({
  path: optional('A file or a glob. Rotated siblings are followed without being named.', filled),
  container: optional('A glob of container or compose service names. It needs docker.socket.', filled),
  journal: optional('A glob of systemd unit names or syslog identifiers.', filled),
  journalDirectory: optional("The journal's folder, if it is not this machine's own.", filled),
  name: optional('What diagnoses and searches call this source.', shortName),
  exclude: optional(
    'Globs of files, containers or units to leave out.',
    z.union([text((glob) => [glob]), z.array(text())], { error: 'must be a glob or a list of globs' }),
  ),
  startAt: defaulted(
    "Where to start in logs that exist at this source's first ever start.",
    oneOf(['end', 'beginning']),
    'end',
  ),
  minLevel: optional('Events below this level are not sent.', oneOf(LEVELS)),
  defaultLevel: optional('The level of a record that names none.', oneOf(LEVELS)),
  timezone: optional('The zone of times that name none, such as Asia/Seoul or +09:00.', timezone),
  encoding: optional('An ASCII-compatible encoding, such as euc-kr. The default is UTF-8.', text(readEncoding)),
  format: defaulted('Overrides the detected format.', oneOf(LOG_FORMATS), 'auto'),
  recordStart: optional("An RE2 pattern that matches each record's first line.", checked(patternProblem)),
});

const logSource = logFields.check(({ value, issues }) => {
  const report = (message: string, path: string[] = []): void =>
    void issues.push({ code: 'custom', message, path, input: value });
  const kinds = (['path', 'container', 'journal'] as const).filter((key) => value[key] !== undefined);
  // With another problem, the missing key is probably misspelt.
  if (kinds.length + issues.length === 0)
    report('is required; give it a value, or name a `container` or a `journal`', ['path']);
  if (kinds.length > 1) report(`has ${kinds.join(' and ')}; make each an entry of its own, with a dash before it`);
  if (value.journalDirectory && !value.journal) report('applies only beside `journal`', ['journalDirectory']);
});

const metrics = section({
  enabled: defaulted('Whether to sample CPU, RAM and disks.', toggle(), 'true'),
  interval: defaulted('How often to sample.', duration(100, HOUR_MS), '10s'),
  scope: defaulted(
    "Whose CPU and RAM to report: the machine's, or the forwarder's own cgroup's.",
    oneOf(['host', 'container']),
    'host',
  ),
  actuatorUrl: optional("Spring Boot's /actuator/metrics, for the JVM's CPU and heap.", httpUrl()),
  processes: defaulted('Whether to name the processes that use the most CPU and memory.', toggle(), 'true'),
});

const headers = z.record(
  z.string().check(z.regex(/^[\w!#$%&'*+.^`|~-]+$/)),
  checked((value) => (/^[\t -~]*$/.test(value) ? undefined : 'must be one line of ASCII text')),
  { error: 'must be `Header-Name: value` lines' },
);

function readProbeUrl(value: string): string {
  const url = URL.parse(value);
  if (url?.protocol === 'tcp:')
    return Number(url.port) > 0 ? `tcp://${url.host}` : refuse('must name a host and a port, as in tcp://db:5432');
  return parseHttpUrl(value)?.href ?? refuse('must be a full URL that starts with http://, https:// or tcp://');
}

const probe = section({
  url: about('The URL to request, or tcp://host:port to only connect.', text(readProbeUrl)),
  name: optional("Its name in alerts and the diagnosis. The default is the URL's host and path.", shortName),
  interval: defaulted('How often to probe.', duration(100, HOUR_MS), '10s'),
  timeout: defaulted('The deadline of one probe.', duration(10, HOUR_MS), '5s'),
  startPeriod: defaulted(
    "Failures this soon after the forwarder's start page nobody, until the first success.",
    duration(0, HOUR_MS),
    '0s',
  ),
  headers: defaulted('Request headers, such as Authorization.', headers, {}),
});

const masking = section({
  emails: defaulted('Also mask e-mail addresses.', toggle(), 'false'),
  patterns: defaulted(
    'RE2 patterns to mask beside the built-in rules.',
    list(checked(patternProblem), "'ORDER-\\d+'"),
    [],
  ),
});

const batch = section({
  maxEvents: optional('The most events in one request.', count()),
  flushInterval: defaulted(
    'How long a line may wait for others to share its request.',
    duration(0, MINUTE_MS),
    '700ms',
  ),
});

export const settingsSchema = section({
  server: about(
    'The name under which this server is registered.',
    checked((name) => (SERVER_NAME_PATTERN.test(name) ? undefined : `must be ${SERVER_NAME_RULE}`)),
  ),
  backend: about('Where everything is sent.', backend),
  discordWebhookUrl: optional("Where the backend posts this server's alerts.", httpUrl()),
  stateDir: optional('Where read positions and the spool are kept.', text()),
  logs: defaulted('The logs to follow.', list(logSource, 'path: /var/log/app.log'), []),
  metrics: defaulted('CPU, RAM and disk figures.', metrics, {}),
  health: defaulted('The URLs to probe.', list(probe, 'url: http://localhost:3000/health'), []),
  masking: defaulted('Additions to the masking of secrets, which is always on.', masking, {}),
  batch: defaulted('How events are batched.', batch, {}),
  spool: defaulted(
    'The disk buffer for outages.',
    section({ maxSize: defaulted('Its most bytes on disk.', size(64 * 1024), '256MB') }),
    {},
  ),
  docker: defaulted(
    "Reports the state, exits and usage of this machine's containers.",
    section({
      socket: optional(
        "The Docker Engine's socket, such as /var/run/docker.sock, or a proxy's tcp://host:port.",
        text(readDockerSocket),
      ),
      allowActions: defaulted(
        'Globs of the containers or compose services that an approved action may start, stop or restart.',
        list(allowedGlob, 'api'),
        [],
      ),
    }),
    {},
  ),
});

export type Settings = z.output<typeof settingsSchema>;

export function forwarderJsonSchema(): object {
  return { title: 'forwarder.yml', ...z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' }) };
}
