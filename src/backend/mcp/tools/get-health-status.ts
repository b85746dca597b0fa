import { plural } from '../../../common/format.js';
import { sum } from '../../../common/numbers.js';
import { findPatient } from '../../diagnosis/patient.js';
import { type ProbeHistory, readLatestProbes } from '../../diagnosis/probes.js';
import { LIST_BUDGET, takeWithin } from '../text/budget.js';
import { caveats } from '../text/caveats.js';
import { UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { lines, paragraphs } from '../text/layout.js';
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
    const patient = await findPatient(context, name);
    const probes = await readLatestProbes(patient);
    const head = lines(`# Health of ${name}`, caveats(patient));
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

function renderProbe({ state, runs }: ProbeHistory, now: number): string {
  const { name, status, message, httpStatus, latencyMs, checkedAt, stale, starting, down, statusSince, streak } = state;
  const doubt = starting
    ? ', while starting'
    : status !== 'UP' && !down
      ? ', not yet often enough to count as down'
      : '';
  const failed = sum(runs.filter(({ last }) => last.outcome === 'failed').map(({ checks }) => checks));
  const changes = runs
    .slice(1)
    .slice(-6)
    .map(({ first }) => `${first.status} at ${shortTime(first.at, now)}`);
  const text = lines(
    stale
      ? `Status: UNKNOWN. The last check is stale; it said ${status}.`
      : `Status: ${status}, ${plural(streak, 'check')} in a row since ${shortTime(statusSince, now)}${doubt}.`,
    `Last check: ${timeAndAge(checkedAt, now)}, ${httpStatus ? `HTTP ${httpStatus}` : 'no reply'}, latency ${latencyMs} ms.`,
    failed > 0 && `In its last hour ${failed} of ${sum(runs.map(({ checks }) => checks))} checks failed.`,
    changes.length > 0 && `Latest changes: ${changes.join(', ')}.`,
  );
  return withEvidence(text, [`probe: ${name}`, ...(message ? [message] : [])], 500);
}
