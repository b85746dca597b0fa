import { appendFileSync, existsSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { IngestRoute } from '../../protocol/wire.js';
import type { Losses } from '../state/losses.js';
import { PRIVATE_FILE } from '../state/state-folder.js';

const MAX_BYTES = 2 * 1024 * 1024;

/** Events that the backend will not take, masked, one JSON line each. One older file is kept beside it. */
export class RefusedFile {
  readonly #path: string;
  readonly #losses: Losses;

  constructor(stateDir: string, losses: Losses) {
    this.#path = join(stateDir, 'refused.jsonl');
    this.#losses = losses;
  }

  get pathIfAny(): string | undefined {
    return existsSync(this.#path) ? this.#path : undefined;
  }

  add(route: IngestRoute, status: number, body: Buffer): void {
    let fate = `It is kept in ${this.#path}`;
    try {
      const size = statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
      if (size > 0 && size + body.length > MAX_BYTES) renameSync(this.#path, `${this.#path}.1`);
      const line = `{"version":1,"at":${Date.now()},"route":"${route}","status":${status},"body":${body}}\n`;
      appendFileSync(this.#path, line, { mode: PRIVATE_FILE });
    } catch {
      fate = `It could not be written to ${this.#path}`;
    }
    const warning = `The backend refused one event on ${route} (HTTP ${status}) while it accepted others. ${fate}`;
    this.#losses.count('refused', body.length, warning);
  }
}
