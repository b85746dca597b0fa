import { parseJson } from '../../common/parse-json.js';
import type { HealthStatus } from '../../protocol/wire.js';
import type { GetReply } from '../local-get.js';

export interface HealthReading {
  status: HealthStatus;
  message: string;
}

/** The shape that Actuator, NestJS Terminus and ASP.NET share. Any field may hold anything. */
interface Report {
  status?: unknown;
  description?: unknown;
  message?: unknown;
  error?: unknown;
  components?: unknown;
  details?: { error?: unknown };
  entries?: unknown;
}

const MAX_DEPTH = 4;

/** A failing HTTP status is never UP, and a body that admits a failure is believed whatever the status. */
export function readHealthReply({ status: httpStatus, body }: GetReply): HealthReading {
  const report = parseJson<Report>(body);
  const stated = statedFailure(report);
  const succeeded = httpStatus >= 200 && httpStatus < 300;
  if (succeeded && !stated) return { status: 'UP', message: '' };

  const status = succeeded || stated === 'OUT_OF_SERVICE' ? (stated ?? 'DOWN') : 'DOWN';
  const failed = failedComponents(report, []);
  // An error page says nothing that its status does not.
  const text = body.trimStart().startsWith('<') ? '' : body.trim();
  // A line each, so that masking one component's reason cannot swallow the next one's name.
  const detail = failed.join('\n| ') || text;
  return { status, message: `HTTP ${httpStatus}${detail && `: ${detail}`}` };
}

function statedFailure(report: Report | undefined): HealthStatus | undefined {
  const status = report?.status;
  const word = typeof status === 'string' ? status.trim().toUpperCase() : '';
  if (word === 'OUT_OF_SERVICE' || word === 'UNKNOWN') return word;
  return status === false || /^(?:DOWN|ERROR|FAIL(?:ED|ING|URE)?|UNHEALTHY)$/.test(word) ? 'DOWN' : undefined;
}

/** The innermost components that are down, each with the reason that it gives. */
function failedComponents(report: Report | undefined, path: string[]): string[] {
  const components = report?.components ?? report?.entries ?? report?.details;
  if (typeof components !== 'object' || components === null || path.length >= MAX_DEPTH) return [];
  return Object.entries(components as Record<string, Report | undefined>).flatMap(([name, component]) => {
    const status = statedFailure(component);
    if (!component || !status || status === 'UNKNOWN') return [];
    const inner = failedComponents(component, [...path, name]);
    if (inner.length > 0) return inner;
    const reasons = [component.details?.error, component.error, component.message, component.description];
    const reason = reasons.find((text) => typeof text === 'string');
    return `${[...path, name].join('/')} is ${status}${reason ? ` (${reason})` : ''}`;
  });
}
