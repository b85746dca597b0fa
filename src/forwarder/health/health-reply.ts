import { parseJson } from '../../common/parse-json.js';
import type { HealthStatus } from '../../protocol/wire.js';
import type { GetReply } from '../local-get.js';

export interface HealthReading {
  status: HealthStatus;
  message: string;
}

/** What a reply says of itself or of a component. A degraded service still serves. */
type State = HealthStatus | 'DEGRADED';

/** The worst first. Each matches a whole value, so a page that merely contains such a word says nothing. */
const STATES: [State, RegExp][] = [
  ['OUT_OF_SERVICE', /^out of service$/],
  [
    'DOWN',
    /^(?:down|error|fail(?:ed|ing|ure)?|unhealthy|unavailable|critical|red|false|ko|not ?(?:ok|ready|healthy|serving)|5\d\d)$/,
  ],
  ['UNKNOWN', /^unknown$/],
  ['DEGRADED', /^(?:degraded|warn(?:ing)?|yellow)$/],
  ['UP', /^(?:up|ok|healthy|pass(?:ing)?|green|true)$/],
];

// Field names, in lower case and without `_` or `-`.
const STATE_FIELDS = ['status', 'health', 'healthstatus', 'healthy', 'ishealthy', 'ok'];
/** These can also mean something else, so they count only where the others say nothing. */
const OTHER_STATE_FIELDS = ['state', 'success', 'ready', 'alive', 'up', 'result', 'data'];
const COMPONENT_FIELDS = ['components', 'entries', 'checks', 'results', 'details'];
const REASON_FIELDS = ['error', 'message', 'description', 'reason', 'output'];

/** Of a report too long to be read whole. */
const FIRST_FIELD = /^\{\s*"\w+"\s*:\s*(?:"[^"]*"|false)/;
const MAX_DEPTH = 4;

/** A failing HTTP status is never UP, and a body that admits a failure is believed whatever the status. */
export function readHealthReply({ status: httpStatus, body }: GetReply): HealthReading {
  const text = body.trim();
  const report = parseJson<unknown>(text) ?? parseJson<unknown>(`${FIRST_FIELD.exec(text)?.[0]}}`) ?? text;
  const stated = stateOf(report, 0) ?? 'UP';
  const state = (httpStatus >= 200 && httpStatus < 300) || stated === 'OUT_OF_SERVICE' ? stated : 'DOWN';
  if (state === 'UP') return { status: 'UP', message: '' };

  // A line each, so that masking one component's reason cannot swallow the next one's name.
  const components = troubledComponents(report, []).join('\n| ');
  // An error page says nothing that its status does not.
  const detail = components || (text.startsWith('<') ? '' : text);
  return { status: state === 'DEGRADED' ? 'UP' : state, message: `HTTP ${httpStatus}${detail && `: ${detail}`}` };
}

function fieldsOf(report: unknown, names: string[]): unknown[] {
  if (typeof report !== 'object' || report === null) return [];
  const fields = new Map(
    Object.entries(report).map(([name, value]) => [name.toLowerCase().replace(/[_-]/g, ''), value]),
  );
  return names.flatMap((name) => (fields.has(name) ? [fields.get(name)] : []));
}

function stateOf(report: unknown, depth: number): State | undefined {
  if (typeof report !== 'object') {
    const word = String(report).trim().toLowerCase().replace(/[_-]/g, ' ');
    return STATES.find(([, words]) => words.test(word))?.[0];
  }
  if (depth >= MAX_DEPTH) return undefined;
  const worstOf = (names: string[]): State | undefined => {
    const states = fieldsOf(report, names).map((value) => stateOf(value, depth + 1));
    return STATES.find(([state]) => states.includes(state))?.[0];
  };
  return worstOf(STATE_FIELDS) ?? worstOf(OTHER_STATE_FIELDS);
}

/** The innermost components that are down or degraded, each with the reason that it gives. */
function troubledComponents(report: unknown, path: string[]): string[] {
  const [components] = fieldsOf(report, COMPONENT_FIELDS);
  if (typeof components !== 'object' || components === null || path.length >= MAX_DEPTH) return [];
  return Object.entries(components).flatMap(([key, component]) => {
    const state = stateOf(component, 0);
    // Among a component's details, a bare `false` or `503` is data.
    if (!state || state === 'UP' || state === 'UNKNOWN' || (path.length > 0 && typeof component !== 'object'))
      return [];
    const name = Array.isArray(components) ? String(fieldsOf(component, ['name'])[0] ?? key) : key;
    const inner = troubledComponents(component, [...path, name]);
    if (inner.length > 0) return inner;
    const reason = [...fieldsOf(component, ['details']), component]
      .flatMap((holder) => fieldsOf(holder, REASON_FIELDS))
      .find((value) => typeof value === 'string');
    return `${[...path, name].join('/')} is ${state}${reason ? ` (${reason})` : ''}`;
  });
}
