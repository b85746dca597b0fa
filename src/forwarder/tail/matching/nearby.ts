import { type Dirent, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import type { ForwarderConfig, LogSource } from '../../config/config.js';
import { versionAt } from '../file-version.js';
import { Folders } from '../folders.js';
import { shapeOf, stemOf } from '../rotated-names.js';
import { describeStats, type FileStats, type NearbyMatch, type Scan } from '../scan.js';
import type { Stream } from '../stream.js';
import type { MatchState } from './match-state.js';

/** A file may be between two names when it is first missed, so the search is repeated for this long. */
const SEARCH_MS = 4000;
/** With more logs lost from one folder, as when job files come and go, only names that contain a log's own are tried. */
const MAX_LOGS_FOR_ANY_NAME = 8;
/** The same goes for a larger folder, such as one of uploads beside the log. */
const MAX_FILES_FOR_ANY_NAME = 2000;
/** Every rotated name has a counter or a date, or is gzipped. error.log may begin like app.log, and is not its copy. */
const MAY_BE_ROTATED = /\d|\.gz$/;
/** Stands for the log's stem in a shape. */
const STEM = '*';

/** What is looked for on behalf of one log. */
interface Query {
  log: string;
  source: LogSource;
  /** What its rotated names are likely to contain. */
  stem: string;
  /** Of the nearby files that its streams are in. */
  shapes: Set<string>;
  lost: Stream[];
}

/** The queries for the logs of one folder. */
interface FolderSearch {
  byLog: Map<string, Query>;
  /** Of the file that a stream is in, or was last seen in. */
  byInode: Map<string, { query: Query; stream: Stream }>;
}

/**
 * Finds rotated files that their names do not give away: in a folder just below the log's (Log4j2's dated folders,
 * logrotate's olddir), or under a name of another kind (svlogd's). It adds them to the scan as `nearby` files, and the
 * matcher decides by inode and content.
 */
export class NearbySearch {
  /** Logs with a file that the last scan could not judge. */
  waitingLogs = new Set<string>();
  readonly #config: ForwarderConfig;
  readonly #since: (source: LogSource) => number;

  /** Files last written before `since` are history. */
  constructor(config: ForwarderConfig, since: (source: LogSource) => number) {
    this.#config = config;
    this.#since = since;
  }

  /** For each stream that has just lost its file, and each that is in a nearby file already. */
  addFiles(state: MatchState, wasAway: boolean): void {
    const streams = state.streams.list();
    const lost = streams.filter((stream) => isLost(stream, state.scan) && (wasAway || this.#isWorthSearching(stream)));
    const found = streams.filter(({ entry }) => entry.nearbyShape);
    this.#search(state.scan, lost, found);
  }

  addFilesFor(state: MatchState, lost: Stream[]): void {
    this.#search(state.scan, lost, []);
  }

  #isWorthSearching({ entry: { goneAt, log }, detachedAt, isDeleted }: Stream): boolean {
    const lostMs = goneAt ? Date.now() - goneAt : performance.now() - (detachedAt ?? performance.now());
    return lostMs <= SEARCH_MS || isDeleted || this.waitingLogs.has(log);
  }

  #search(scan: Scan, lost: Stream[], found: Stream[]): void {
    if (lost.length + found.length === 0) return;
    // Not the scan's own, whose folders are all watched from then on.
    const folders = new Folders();
    const named = new Map([...scan.files.values()].filter(({ nearby }) => !nearby).map((file) => [file.path, file]));
    const foundPaths = new Set(found.map(({ entry }) => entry.path));
    const presentLogs = new Set([...named.values()].map(({ log }) => log));
    for (const [folder, { byLog, byInode }] of this.#plan(lost, found, folders)) {
      const searching = [...byLog.values()].filter(({ lost }) => lost.length > 0);
      // A log that has no file and has lost none is over, as a finished job's is, and gets no new generations.
      const active = [...byLog.values()].filter(({ log, lost }) => lost.length > 0 || presentLogs.has(log));
      for (const [name, isCrowded] of this.#listBelow(folder, folders)) {
        const anyName = !isCrowded && searching.length <= MAX_LOGS_FOR_ANY_NAME;
        const path = join(folders.realPath(dirname(join(folder, name))), basename(name));
        const known = named.get(path);
        if (known) {
          // A glob may match the gzip itself, under a name that makes it another log.
          const asking = name.endsWith('.gz') ? searching.filter((query) => asksFor(query, name, anyName)) : [];
          known.relatedLogs.push(...asking.map(({ log }) => log));
          continue;
        }
        const asking = active.filter((query) => asksFor(query, name, anyName));
        if (asking.length > 0 || foundPaths.has(path) || (searching.length > 0 && !isCrowded)) {
          this.#addFile(scan, path, name, asking, byInode);
        }
      }
    }
  }

  /** By the folder that the logs are written in. */
  #plan(lost: Stream[], found: Stream[], folders: Folders): Map<string, FolderSearch> {
    const searches = new Map<string, FolderSearch>();
    const enter = (stream: Stream): Query | undefined => {
      const { log, target = log, inode } = stream.entry;
      const source = this.#config.logs.find(({ path }) => path === stream.entry.source);
      if (!source) return undefined;
      const folder = folders.realPath(dirname(target));
      const search = searches.get(folder) ?? { byLog: new Map(), byInode: new Map() };
      const query = search.byLog.get(log) ?? { log, source, stem: stemOf(target), shapes: new Set(), lost: [] };
      searches.set(folder, search);
      search.byLog.set(log, query);
      if (inode !== undefined) search.byInode.set(inode, { query, stream });
      return query;
    };
    for (const stream of lost) if (stream.isFollowed) enter(stream)?.lost.push(stream);
    for (const stream of found) enter(stream)?.shapes.add(stream.entry.nearbyShape as string);
    return searches;
  }

  /** Regular files, by their path from `folder`. */
  *#listBelow(folder: string, folders: Folders): Generator<[name: string, isCrowded: boolean]> {
    const below = [...(folders.list(folder) ?? [])].filter(([, entry]) => !entry.isFile()).map(([name]) => name);
    for (const inner of ['', ...below.filter((name) => join(folder, name) !== this.#config.stateDir)]) {
      const listing = folders.list(join(folder, inner)) ?? new Map<string, Dirent>();
      for (const [name, entry] of listing) {
        if (entry.isFile()) yield [join(inner, name), listing.size > MAX_FILES_FOR_ANY_NAME];
      }
    }
  }

  /** Adds the file for the stream that has its inode, or else for the queries that ask for its name. */
  #addFile(scan: Scan, path: string, name: string, asking: Query[], byInode: FolderSearch['byInode']): void {
    const stats = statRegularFile(path);
    if (!stats) return;
    const owner = byInode.get(stats.inode);
    const queries = owner && isSameFile(owner.stream, stats.bornAt) ? [owner.query] : asking;
    const added = scan.files.get(stats.inode);
    if (!queries[0] || (added && !added.nearby)) return;
    const nearby = added?.nearby ?? new Map<string, NearbyMatch>();
    for (const query of queries)
      if (!nearby.has(query.log)) nearby.set(query.log, this.#describe(query, name, stats.modifiedAt));
    const { log, source } = added ?? queries[0];
    scan.files.set(stats.inode, {
      ...stats,
      path,
      log,
      source,
      kind: 'nearby',
      relatedLogs: [...nearby.keys()],
      nearby,
    });
  }

  #describe({ log, source, stem, lost }: Query, name: string, modifiedAt: number): NearbyMatch {
    const isOurGzip = name.includes(sep) && name.endsWith('.gz') && basename(name).includes(stem);
    const wasEmptyBefore = ({ entry: { fingerprint, bornAt } }: Stream): boolean =>
      fingerprint.length === 0 && bornAt !== undefined && bornAt <= modifiedAt;
    return {
      name: { log, source },
      shape: shapeFor(stem, name),
      isNew: modifiedAt >= this.#since(source),
      followsEmptyLog: isOurGzip && lost.some(wasEmptyBefore),
    };
  }
}

function isLost({ entry: { inode, bornAt, nearbyShape, path } }: Stream, scan: Scan): boolean {
  if (inode === undefined) return true;
  const file = scan.files.get(inode);
  if (file) return file.bornAt !== (bornAt ?? file.bornAt);
  return !nearbyShape || versionAt(path).inode !== inode;
}

function asksFor({ stem, shapes, lost }: Query, name: string, anyName: boolean): boolean {
  const isNamed = name.includes(stem, name.lastIndexOf(sep) + 1);
  if (lost.length > 0 && (anyName || isNamed) && MAY_BE_ROTATED.test(name)) return true;
  // Checked first because it is cheap: only a shape that lacks the stem can fit a name that lacks it.
  for (const shape of shapes) if ((isNamed || !shape.includes(STEM)) && shape === shapeFor(stem, name)) return true;
  return false;
}

/** The stem's own digits are no counter, so that app-1.log does not take the rotations of app-2.log. */
function shapeFor(stem: string, name: string): string {
  return shapeOf(join(dirname(name), basename(name).replace(stem, STEM)));
}

/** A ledger of the first release has no times of birth, and then only the content can tell. */
function isSameFile({ entry }: Stream, bornAt: number): boolean {
  return entry.bornAt === undefined ? entry.fingerprint.length > 0 : entry.bornAt === bornAt;
}

function statRegularFile(path: string): FileStats | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? describeStats(stats) : undefined;
  } catch {
    // It is only a guess that this file concerns us, so it is not worth a warning.
    return undefined;
  }
}
