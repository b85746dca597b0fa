import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { DETECTORS } from '../../../src/backend/incidents/detectors/index.js';
import { RULES } from '../../../src/backend/incidents/rules.js';

test('each rule has one detector, and the docs show the table as it is', () => {
  expect(DETECTORS.flatMap(({ kinds }) => kinds).sort()).toEqual(Object.keys(RULES).sort());
  const rows = Object.entries(RULES).map(([kind, { when }]) => `| \`${kind}\` | ${when} |`);
  expect(readFileSync('docs/diagnosis.md', 'utf8')).toContain(rows.join('\n'));
});
