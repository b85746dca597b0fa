import { formatAgo, formatBytes, formatCount, formatDuration, plural } from '../common/format.js';
import { loadStateDir } from '../forwarder/config/find-source.js';
import type { ForwarderStatus } from '../forwarder/reports.js';
import { askDaemon, type DaemonAnswer } from '../forwarder/state/daemon-socket.js';
import type { FileStatus } from '../forwarder/state/status-report.js';
import { printLine } from './output.js';

const ANSWER_TIMEOUT_MS = 3000;
const MAX_LISTED_FILES = 20;

export async function statusCommand(options: { config?: string; json?: boolean }): Promise<void> {
  const stateDir = loadStateDir(options.config);
  const answer = await askDaemon(stateDir, ANSWER_TIMEOUT_MS);
  const report = typeof answer === 'string' ? null : (JSON.parse(answer.text) as ForwarderStatus | null);
  if (!report || report.stuck) process.exitCode = 1;
  if (options.json) {
    const running = answer !== 'absent' && answer !== 'forbidden';
    console.log(JSON.stringify({ running, stateDir, ...(report ?? { message: explain(answer, stateDir) }) }, null, 2));
  } else {
    printLine(report ? render(report) : explain(answer, stateDir));
  }
}

function explain(answer: DaemonAnswer, stateDir: string): string {
  if (answer === 'absent') return `The forwarder is not running (state folder: ${stateDir}).`;
  if (answer === 'forbidden') return `No permission to look in ${stateDir}. Run status as the forwarder's user.`;
  if (answer === 'silent')
    return `The forwarder is stuck: it gave no answer in ${formatDuration(ANSWER_TIMEOUT_MS)}. Restart it.`;
  return 'The forwarder is still starting.';
}

function render(report: ForwarderStatus): string {
  const { files, streams = [], losses, problems, lastDeliveryAt } = report;
  const listed = files.toSorted((a, b) => b.lagBytes - a.lagBytes).slice(0, MAX_LISTED_FILES);
  const unlisted = files.length - listed.length;
  const sections: Record<string, string[]> = {
    Status: [report.stuck ? `stuck: ${report.stuck}` : 'running'],
    Forwarder: [`${report.version}, pid ${report.pid}, started ${formatAgo(report.startedAt)}`],
    Backend: [`${report.backendUrl} as ${report.server}`],
    'Last delivery': [lastDeliveryAt ? formatAgo(lastDeliveryAt) : 'none since the start'],
    Spool: [`${formatBytes(report.spoolBytes)} of ${formatBytes(report.spoolMaxBytes)}`],
    Files: [...listed.map(renderFile), ...(unlisted > 0 ? [`and ${formatCount(unlisted)} more (see --json)`] : [])],
    ...(streams.length > 0 && {
      Streams: streams.map(
        ({ source, origin, lastEntryAt }) =>
          `${source} (${origin}): ${lastEntryAt ? `last line ${formatAgo(lastEntryAt)}` : 'no line since the start'}`,
      ),
    }),
    Losses: losses.map(({ reason, count, bytes, lastAt }) => {
      return `${reason}: ${plural(count, 'time')}, ${bytes ? formatBytes(bytes) : 'size unknown'}, last ${formatAgo(lastAt)}`;
    }),
    ...(report.refusedFile && { 'Refused events': [report.refusedFile] }),
    Problems: problems.map(({ source, message }) => `${source}: ${message}`),
  };
  return Object.entries(sections)
    .flatMap(([title, lines]) =>
      (lines.length > 0 ? lines : ['none']).map((line, index) => (index === 0 ? title : '').padEnd(16) + line),
    )
    .join('\n');
}

function renderFile({ path, position, size, lagBytes }: FileStatus): string {
  return `${path}: at byte ${formatCount(position)} of ${formatCount(size)}, lag ${formatBytes(lagBytes)}`;
}
