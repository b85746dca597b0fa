import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './scratch.js';

/** An executable to give as `--claude-path`, and what each of its runs was started with. */
export function claudeStandIn() {
  const folder = scratchFolder();
  const claudePath = join(folder, 'stand in.mjs');
  const record = join(folder, 'runs.jsonl');
  const standIn = JSON.stringify(new URL('./claude-stand-in.js', import.meta.url));
  const script = `#!${process.execPath}\nimport { main } from ${standIn};\nawait main(${JSON.stringify(record)});\n`;
  writeFileSync(claudePath, script, { mode: 0o755 });
  const lines = () => (existsSync(record) ? readFileSync(record, 'utf8').split('\n').slice(0, -1) : []);
  return { claudePath, runs: () => lines().map((line) => JSON.parse(line)) };
}

/** A zombie has ended, though in a container with no init it may never be reaped. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
