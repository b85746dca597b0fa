import { readFileSync } from 'node:fs';
import { TOKEN_PATTERN, TOKEN_RULE } from '../../protocol/limits.js';

export function tokenProblem(token: string): string | undefined {
  if (TOKEN_PATTERN.test(token)) return undefined;
  return `must be the ingest token alone, on one line: ${TOKEN_RULE}; copy it again`;
}

export function readToken(tokenFile: string): string {
  const token = readFileSync(tokenFile, 'utf8').trim();
  const problem = tokenProblem(token);
  if (problem) throw new Error(`its content ${problem}`);
  return token;
}
