import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import MiniSearch, { type SearchResult } from 'minisearch';
import { glob } from 'tinyglobby';
import { errorCode, errorMessage } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { createMasker } from '../../log-text/masking/masker.js';
import type { BackendContext } from '../context.js';
import type { Incident } from '../incidents/incident.js';
import type { RunbookPassage } from './passages.js';
import { splitPassages } from './passages.js';
import { toTerms } from './terms.js';

const MAX_FILE_BYTES = 1024 * 1024;

interface IndexedFile {
  /** Changes with every edit. */
  stamp: string;
  ids: number[];
  problem?: string;
}

/** The Markdown files of one folder. `refresh` reads what has changed since it last ran. */
export class Runbooks {
  readonly #folder: string;
  readonly #files = new Map<string, IndexedFile>();
  readonly #masker = createMasker();
  readonly #index = new MiniSearch({
    fields: ['file', 'heading', 'text'],
    storeFields: ['file', 'heading', 'text'],
    tokenize: toTerms,
    searchOptions: { boost: { heading: 3, file: 1.5 } },
  });
  #nextId = 0;
  #refreshing: Promise<void> | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get fileCount(): number {
    return this.#files.size;
  }

  /** The files that could not be read, each with the reason. */
  get skipped(): string[] {
    return [...this.#files].flatMap(([file, { problem }]) => (problem ? [`${file}: ${problem}`] : []));
  }

  refresh(): Promise<void> {
    this.#refreshing ??= this.#scan().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  /** Best first. */
  search(query: string): RunbookPassage[] {
    return this.#index.search(query).map(toPassage);
  }

  /** The best passage for a diagnosis to quote unasked. One or two common words in its text are not enough. */
  closestMatch(query: string): RunbookPassage | undefined {
    const best = this.#index.search(query).find((result) => matchStrength(result) >= 4);
    return best && toPassage(best);
  }

  async #scan(): Promise<void> {
    const names = await glob('**/*.{md,markdown}', {
      cwd: this.#folder,
      caseSensitiveMatch: false,
      ignore: ['**/node_modules'],
    });
    const present = new Set(names);
    for (const file of this.#files.keys()) if (!present.has(file)) this.#forget(file);
    for (const file of names) {
      try {
        await this.#update(file);
      } catch (error) {
        this.#forget(file);
        this.#files.set(file, { stamp: '', ids: [], problem: errorCode(error) ?? errorMessage(error) });
      }
    }
  }

  async #update(file: string): Promise<void> {
    const path = join(this.#folder, file);
    const { size, ctimeMs, ino } = await stat(path);
    const stamp = `${ino} ${size} ${ctimeMs}`;
    if (this.#files.get(file)?.stamp === stamp) return;
    if (size > MAX_FILE_BYTES) throw new Error(`larger than ${formatBytes(MAX_FILE_BYTES)}`);
    const text = new TextDecoder().decode(await readFile(path));
    if (text.includes('\0') || text.includes('\ufffd\ufffd')) throw new Error('not saved as UTF-8');
    const passages = splitPassages(file, this.#masker.mask(text)).map((passage) => ({
      ...passage,
      id: this.#nextId++,
    }));
    this.#forget(file);
    this.#index.addAll(passages);
    this.#files.set(file, { stamp, ids: passages.map(({ id }) => id) });
  }

  #forget(file: string): void {
    this.#index.discardAll(this.#files.get(file)?.ids ?? []);
    this.#files.delete(file);
  }
}

function toPassage({ file, heading, text }: SearchResult): RunbookPassage {
  return { file, heading, text };
}

/** Words that most errors and most runbooks share. */
const COMMON_TERMS = new Set(
  toTerms('error exception failed failure warning java lang com org request service server'),
);

/** A long term is an identifier, such as an exception's name, and is enough by itself. */
function matchStrength({ match }: SearchResult): number {
  return Object.entries(match).reduce((sum, [term, fields]) => {
    if (COMMON_TERMS.has(term) || /^\d{1,2}$/.test(term)) return sum;
    return sum + (term.length >= 13 ? 4 : fields.includes('heading') ? 3 : 1);
  }, 0);
}

const runbooksByBackend = new WeakMap<BackendContext, Runbooks>();

/** Up to date with the files. Undefined when the backend has no `--runbooks`. */
export async function openRunbooks(context: BackendContext): Promise<Runbooks | undefined> {
  if (!context.options.runbooks) return undefined;
  const runbooks = runbooksByBackend.get(context) ?? new Runbooks(context.options.runbooks);
  runbooksByBackend.set(context, runbooks);
  await runbooks.refresh();
  return runbooks;
}

/** Search words for each kind of incident. */
const KEYWORDS: Record<string, string> = {
  down: 'health check down 헬스 체크',
  latency: 'slow latency response 지연 응답',
  cpu: 'high CPU load usage 사용률 부하',
  memory: 'memory leak heap OOM 메모리 누수',
  disk: 'disk full space 디스크 용량',
  'oom-kill': 'OOM kill out of memory 메모리',
  restart: 'container restart crash loop 컨테이너 재시작',
  surge: 'traffic surge spike 트래픽',
};

/** At most two passages, each the closest to one of the incidents. */
export async function matchRunbooks(
  context: BackendContext,
  findings: Pick<Incident, 'kind' | 'subject' | 'summary' | 'evidence'>[],
): Promise<RunbookPassage[]> {
  const runbooks = findings.length > 0 ? await openRunbooks(context) : undefined;
  const passages = findings.flatMap(({ kind, subject, summary, evidence }) => {
    // Skip frames, and probe failures with no reply: their "connection refused" would match any dependency's runbook.
    const words = evidence.filter((line) => !line.includes('no reply') && !line.startsWith('at ')).join(' ');
    const keywords = KEYWORDS[kind === 'growth' ? (subject.split(' ')[0] ?? '') : kind];
    return (
      runbooks?.closestMatch(kind === 'errors' ? words : `${keywords ?? summary} ${kind === 'down' ? words : ''}`) ?? []
    );
  });
  return [...new Map(passages.map((passage) => [passage.text, passage])).values()].slice(0, 2);
}
