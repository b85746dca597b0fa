import { formatBytes, formatDuration, plural } from '../../common/format.js';
import { MINUTE_MS } from '../../common/time.js';
import { clockGaps } from './clock-gaps.js';
import type { Evidence } from './evidence.js';
import { LEARNING_MS } from './thresholds.js';
import type { EvidenceGap } from './types.js';

/** More than this waiting to be sent, and the newest lines are not here yet. */
const BACKLOG_BYTES = 8 * 1024 * 1024;

/** Those that rule out healthy come first. */
export function findGaps(evidence: Evidence): EvidenceGap[] {
  if (evidence.forwarder.lastContactAt === null) return [];
  return [...forwarderGaps(evidence), ...clockGaps(evidence), ...missingSignals(evidence)].sort(
    (a, b) => +b.blocksHealthy - +a.blocksHealthy,
  );
}

function forwarderGaps({ patient, range, isCurrent, forwarder: { heartbeat } }: Evidence): EvidenceGap[] {
  if (!heartbeat) return [];
  const gaps: EvidenceGap[] = [];
  const losses = heartbeat.losses.filter(
    ({ lastAt }) => lastAt >= range.since && lastAt <= (isCurrent ? Infinity : range.until),
  );
  if (losses.length > 0) {
    const evidence = losses.map(
      ({ reason, count, bytes }) =>
        `${reason}: ${plural(count, 'loss', 'losses')}, ${bytes ? formatBytes(bytes) : 'size unknown'} in all`,
    );
    gaps.push({ blocksHealthy: true, summary: 'The forwarder lost data in this range', evidence });
  }
  if (!isCurrent) return gaps;

  for (const aboutLogs of [true, false]) {
    const problems = heartbeat.problems.filter(({ kind }) => (kind === 'logs') === aboutLogs);
    if (problems.length === 0) continue;
    const summary = aboutLogs
      ? `The forwarder cannot read ${plural(problems.length, 'log source')}, so errors may be unseen`
      : `The forwarder reports ${plural(problems.length, 'problem')}`;
    const evidence = problems.map(({ source, message }) =>
      message.includes(source) ? message : `${source}: ${message}`,
    );
    gaps.unshift({ blocksHealthy: aboutLogs, summary, evidence });
  }
  const { lagBytes, spoolBytes } = heartbeat;
  if (lagBytes >= BACKLOG_BYTES / 8 || spoolBytes > 0) {
    gaps.push({
      // The spool is compressed.
      blocksHealthy: lagBytes + 8 * spoolBytes >= BACKLOG_BYTES,
      summary: `The forwarder is behind, with ${formatBytes(lagBytes)} of logs unread and ${formatBytes(spoolBytes)} spooled`,
      evidence: [],
    });
  }
  if (patient.server.webhookIgnored) {
    gaps.push({
      blocksHealthy: false,
      summary: "The forwarder's webhook is no Discord URL, and is ignored",
      evidence: [],
    });
  }
  return gaps;
}

function missingSignals({
  patient: { server },
  range,
  logs,
  historyMs,
  groups,
  probes,
  resources,
  forwarder,
}: Evidence): EvidenceGap[] {
  const stale = probes.filter(({ state }) => state.stale).length;
  const hole = longestHole(resources[0]?.readings.map(({ at }) => at) ?? [], range.until);
  const notes = [
    server.lastLogAt === null && 'No log line has ever arrived, so errors are unseen',
    server.lastLogAt !== null && logs.total === 0 && 'No log lines in this range',
    groups.length > 0 &&
      historyMs < LEARNING_MS &&
      `Logs have been watched for only ${formatDuration(historyMs)}, too little to tell a new error from a usual one`,
    server.lastHealthAt === null && 'No health probe reports, so whether the app answers is unseen',
    server.lastHealthAt !== null && probes.length === 0 && 'No health checks in this range',
    stale > 0 && !forwarder.silent && `${stale} of ${plural(probes.length, 'health probe')} stopped reporting`,
    resources.length === 0 && 'No CPU, memory or disk samples in this range',
    hole > 0 && `No CPU or memory samples for ${formatDuration(hole)} of this range`,
  ];
  return notes.flatMap((summary) => (summary ? [{ blocksHealthy: false, summary, evidence: [] }] : []));
}

/** 0 unless it is far longer than the usual time between samples. */
function longestHole(times: number[], until: number): number {
  const pauses = times.map((time, index) => (times[index + 1] ?? until) - time).sort((a, b) => a - b);
  const longest = pauses.at(-1) ?? 0;
  return longest > Math.max(2 * MINUTE_MS, 5 * (pauses[Math.floor(pauses.length / 2)] ?? 0)) ? longest : 0;
}
