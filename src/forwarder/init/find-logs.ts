import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { Folders } from '../tail/folders.js';
import { expandGlob } from '../tail/glob.js';

export interface LogCandidate {
  /** A glob over one folder, which also takes the files that appear there later. */
  path: string;
  files: number;
  modifiedAt: number;
  /** Under the working folder, so most likely this app's. */
  nearby: boolean;
}

const NEARBY = ['*.log', '{log,logs}/*.log', '*/{log,logs}/*.log', 'nohup.out'];
const ELSEWHERE = ['var/log/*/*.log', '{opt,srv}/*/{log,logs}/*.log', 'var/www/*/storage/logs/*.log'];
const NOT_AN_APP = [
  '**/node_modules/{log,logs}',
  '**/{npm-debug,yarn-error}.log',
  '/var/log/{apt,audit,anaconda,dist-upgrade,installer,landscape,letsencrypt,unattended-upgrades}',
];

/** Where apps usually write, nearest first and then most recently written. */
export function findLogs(folder: string): LogCandidate[] {
  const nearby = new Set(match(NEARBY, folder));
  const elsewhere = [...match(['.pm2/logs/*.log'], homedir()), ...match(ELSEWHERE, '/')];
  const candidates = new Map<string, LogCandidate>();
  for (const file of new Set([...nearby, ...elsewhere])) {
    const path = file.endsWith('.log') ? join(dirname(file), '*.log') : file;
    const { files = 0, modifiedAt = 0 } = candidates.get(path) ?? {};
    const modified = statSync(file).mtimeMs;
    candidates.set(path, {
      path,
      files: files + 1,
      modifiedAt: Math.max(modifiedAt, modified),
      nearby: nearby.has(file),
    });
  }
  return [...candidates.values()].sort((a, b) => Number(b.nearby) - Number(a.nearby) || b.modifiedAt - a.modifiedAt);
}

function match(patterns: string[], folder: string): string[] {
  const folders = new Folders();
  return patterns
    .flatMap((pattern) => expandGlob({ path: join(folder, pattern), exclude: NOT_AN_APP }, folders))
    .filter((file) => existsSync(file));
}
