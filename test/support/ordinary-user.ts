import { chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const NOBODY = 65534;

/** Permissions do not stop root, so under root the rest of the test runs as `nobody`, who is given `folder`. */
export function becomeOrdinaryUser(folder: string) {
  if (process.geteuid?.() !== 0) return;
  for (const name of ['', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })]) {
    chownSync(join(folder, name), NOBODY, NOBODY);
  }
  process.seteuid?.(NOBODY);
  onTestFinished(() => process.seteuid?.(0));
}
