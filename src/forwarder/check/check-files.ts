import { closeSync, existsSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { UserError } from '../../common/errors.js';
import { formatBytes, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import type { ForwarderConfig, LogSource } from '../config/config.js';
import { detectFormat } from '../records/detect-format.js';
import { testStateFolder } from '../state/state-folder.js';
import { describeReadError } from '../tail/folders.js';
import { isWanted, scanSources } from '../tail/scan.js';
import { type CheckResult, findingsOn } from './finding.js';

const MAX_LINES_PER_KIND = 5;

export async function checkLogs({ logs, containers, journals, stateDir }: ForwarderConfig): Promise<CheckResult[]> {
  if (logs.length + containers.length + journals.length === 0)
    return [findingsOn('logs').warn('none are named, so no error can be seen; add `logs`')];
  return (await Promise.all(logs.map((source) => checkSource(source, stateDir)))).flat();
}

async function checkSource(source: LogSource, stateDir: string): Promise<CheckResult[]> {
  const logs = findingsOn('logs');
  const format = findingsOn('format');
  const { files, problems } = scanSources([source], [], stateDir);
  const readable = [...files.values()].filter(isWanted).filter(({ path }) => {
    try {
      closeSync(openSync(path, 'r'));
      return true;
    } catch (error) {
      problems.set(path, describeReadError(error));
      return false;
    }
  });

  const findings = [...problems]
    .slice(0, MAX_LINES_PER_KIND)
    .map(([path, problem]) => logs.fail(`${path}: ${problem}`));
  const unlisted = problems.size - findings.length;
  if (unlisted > 0) findings.push(logs.fail(`${source.path}: ${plural(unlisted, 'more path')} cannot be read`));
  if (readable.length === 0) return findings;

  const bytes = sum(readable.map(({ size }) => size));
  findings.push(logs.ok(`${source.path}: ${plural(readable.length, 'readable file')}, ${formatBytes(bytes)}`));
  for (const { path } of readable.sort((a, b) => b.modifiedAt - a.modifiedAt).slice(0, MAX_LINES_PER_KIND)) {
    findings.push(
      await detectFormat(path, source).then(
        (detected) => format.ok(`${path}: ${detected}`),
        (error: unknown) =>
          format.fail(`${path}: ${error instanceof UserError ? error.message : describeReadError(error)}`),
      ),
    );
  }
  return findings;
}

export function checkStateFolder({ stateDir }: ForwarderConfig): CheckResult[] {
  const { ok, fail } = findingsOn('state');
  // A missing folder is not made: under sudo it would belong to root, and lock out the forwarder's own user.
  let existing = stateDir;
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  const problem = testStateFolder(existing);
  if (problem) return [fail(`${stateDir}: ${problem}`)];
  return [ok(`${stateDir} ${existing === stateDir ? 'is writable' : 'can be created'}`)];
}
