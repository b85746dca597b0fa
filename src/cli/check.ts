import { userInfo } from 'node:os';
import { plural, printable } from '../common/format.js';
import { paint } from '../common/paint.js';
import { checkMetrics, checkProbes } from '../forwarder/check/check-app.js';
import { checkBackend } from '../forwarder/check/check-backend.js';
import { checkLogs, checkStateFolder } from '../forwarder/check/check-files.js';
import { checkDocker, checkJournals } from '../forwarder/check/check-streams.js';
import { type CheckResult, findingsOn } from '../forwarder/check/finding.js';
import { loadConfig } from '../forwarder/config/load.js';
import { printLine } from './output.js';

export interface CheckOptions {
  config?: string;
  testAlert?: boolean;
}

const LABELS = { ok: ['green', 'ok  '], warn: ['yellow', 'warn'], fail: ['red', 'FAIL'] } as const;

export async function checkCommand({ config: file, testAlert = false }: CheckOptions): Promise<void> {
  const { config, origin } = loadConfig(file);
  // All start at once, so that several timeouts take no longer than one.
  const checks = [
    [findingsOn('config').ok(`read from ${origin}`)],
    checkLogs(config),
    checkJournals(config),
    checkDocker(config),
    checkStateFolder(config),
    checkBackend(config, testAlert),
    checkProbes(config),
    checkMetrics(config),
  ];
  let failures = 0;
  for (const check of checks) {
    for (const finding of await check) {
      if (finding.outcome === 'fail') failures += 1;
      print(finding);
    }
  }
  const verdict = failures > 0 ? `${plural(failures, 'check')} failed.` : 'Ready to run.';
  printLine(`\n${verdict} Tested as ${describeUser()}.`);
  if (failures > 0) process.exitCode = 1;
}

function print({ outcome, topic, message }: CheckResult): void {
  const [colour, label] = LABELS[outcome];
  console.log(`${paint(colour, label)}  ${topic.padEnd(8)} ${printable(message)}`);
}

function describeUser(): string {
  const uid = process.getuid?.();
  if (uid === 0) return "root, who can read anything: to test permissions, run this as the forwarder's user";
  try {
    return `${userInfo().username}${uid === undefined ? '' : ` (uid ${uid})`}`;
  } catch {
    // A container's user may have no name.
    return `uid ${uid}`;
  }
}
