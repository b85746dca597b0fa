import { plural } from '../../../common/format.js';
import { readKnownIncidents } from '../../diagnosis/findings.js';
import { type ProbeHistory, readProbes } from '../../diagnosis/state.js';
import { requireServer } from '../../http/known-server.js';
import { readCaveats } from '../text/caveats.js';
import { UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { shortTime, timeAndAge } from '../text/times.js';
import { serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const getHealthStatus: Tool = defineTool({
  name: 'get_health_status',
  title: 'Get health status',
  description:
    "Gives each of a server's health probes: its status, last check, latency, recent changes, and whether it is stale. " +
    'Use it to see whether an app is up right now, as after a fix. To learn why it is not, use diagnose_server.',
  input: { serverName },
  async answer({ serverName: name }, { context, now }) {
    const server = await requireServer(context, name);
    const { incidents } = await readKnownIncidents(context, { since: now, until: now }, { server });
    const probes = await readProbes(context.store, server, now, incidents, server.lastHealthAt ?? now);
    const head = lines(`# Health of ${name}`, await readCaveats(context, server));
    if (probes.length === 0) {
      return paragraphs(
        head,
        'Status: UNKNOWN. No health check has arrived. Probes are listed under `health:` in forwarder.yml.',
      );
    }
    const failingFirst = probes.toSorted((a, b) => +(a.state.status === 'UP') - +(b.state.status === 'UP'));
    const shown = takeWithin(
      failingFirst.map((probe) => renderProbe(probe, now)),
      LIST_BUDGET - 500,
    );
    const cut = probes.length - shown.length;
    return paragraphs(
      head,
      ...shown,
      cut > 0 && `${plural(cut, 'more probe')} cut for size; the dashboard has all.`,
      UNTRUSTED_NOTICE,
    );
  },
});

function renderProbe({ state, checks }: ProbeHistory, now: number): string {
  const { name, status, message, httpStatus, latencyMs, checkedAt, stale, starting, down, statusSince } = state;
  const doubt = starting
    ? ', while starting'
    : status !== 'UP' && !down
      ? ', not yet often enough to count as down'
      : '';
  const failed = checks.filter((check) => check.status !== 'UP' && !check.starting).length;
  const changes = checks
    .filter((check, index) => index > 0 && check.status !== checks[index - 1]?.status)
    .slice(-6)
    .map((check) => `${check.status} at ${shortTime(check.at, now)}`);
  const text = lines(
    stale
      ? `Status: UNKNOWN. The last check is stale; it said ${status}.`
      : `Status: ${status}, in every check since ${shortTime(statusSince, now)}${doubt}.`,
    `Last check: ${timeAndAge(checkedAt, now)}, ${httpStatus ? `HTTP ${httpStatus}` : status === 'UP' ? 'connected' : 'no reply'}, latency ${latencyMs} ms.`,
    failed > 0 && `In its last hour ${failed} of ${checks.length} checks failed.`,
    changes.length > 0 && `Latest changes: ${changes.join(', ')}.`,
  );
  return withEvidence(text, [`probe: ${name}`, ...(message ? [message] : [])], 500);
}
