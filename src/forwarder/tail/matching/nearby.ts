import type { Dirent } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import type { ForwarderConfig, LogSource } from '../../config/config.js';
import { Folders } from '../folders.js';
import { isNamedAfter, shapeOf, stemOf } from '../rotated-names.js';
import { type LogFile, type NearbyMatch, statFile } from '../scan.js';
import { stampAt } from '../stamp.js';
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

/** What is looked for on behalf of one log. */
interface Query {
  log: string;
  source: LogSource;
  /** The name that its files are rotated from. */
  name: string;
  /** Of the nearby files that its streams are in. */
  shapes: Set<string>;
  lost: Stream[];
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

  /** For each stream that has just lost its file, and each log that is known to rotate to nearby files. */
  addFiles(state: MatchState, wasAway: boolean): void {
    const streams = state.streams.list();
    const lost = streams.filter((stream) => {
      const { inode, bornAt, goneAt = 0, log, nearbyShape, path } = stream.entry;
      const file = inode === undefined ? undefined : state.scan.files.get(inode);
      if (file) return file.bornAt !== (bornAt ?? file.bornAt);
      if (inode !== undefined && nearbyShape && stampAt(path).inode === inode) return false;
      const lostMs = inode === undefined ? Date.now() - goneAt : performance.now() - (stream.detachedAt ?? Number.NaN);
      return wasAway || !(lostMs > SEARCH_MS) || stream.isDeleted || this.waitingLogs.has(log);
    });
    this.#search(
      state,
      lost,
      streams.filter(({ entry }) => entry.nearbyShape),
    );
  }

  addFilesFor(state: MatchState, lost: Stream[]): void {
    this.#search(state, lost, []);
  }

  #search(state: MatchState, lost: Stream[], found: Stream[]): void {
    // Not the scan's own, whose folders are all watched from then on.
    const folders = new Folders();
    const queries = new Map<string, Map<string, Query>>();
    const queryFor = ({ entry: { log, target = log, source: path } }: Stream): Query | undefined => {
      const source = this.#config.logs.find((each) => each.path === path);
      if (!source) return undefined;
      const folder = folders.realPath(dirname(target));
      const byLog = queries.get(folder) ?? new Map<string, Query>();
      const query = byLog.get(log) ?? { log, source, name: basename(target), shapes: new Set(), lost: [] };
      queries.set(folder, byLog.set(log, query));
      return query;
    };
    for (const stream of lost) if (stream.isFollowed) queryFor(stream)?.lost.push(stream);
    for (const stream of found) queryFor(stream)?.shapes.add(stream.entry.nearbyShape as string);

    if (queries.size === 0) return;
    const scanned = new Map([...state.scan.files.values()].map((file) => [file.path, file]));
    for (const [folder, byLog] of queries) {
      const all = [...byLog.values()];
      const byInode = new Map(all.flatMap((query) => query.lost.map(({ entry }) => [entry.inode, query] as const)));
      const anyName = all.filter(({ lost }) => lost.length > 0).length <= MAX_LOGS_FOR_ANY_NAME;
      for (const name of this.#listBelow(folder, folders, all)) {
        const path = join(folder, name);
        const asking = (): Query[] => all.filter((query) => asksFor(query, name, anyName));
        const known = scanned.get(path);
        if (known && !known.nearby) {
          // A glob may match the gzip itself, under a name that makes it another log.
          if (name.endsWith('.gz'))
            known.relatedLogs.push(...asking().flatMap(({ log, lost }) => (lost[0] ? [log] : [])));
        } else this.#addFile(state, { folder, name, folders }, asking(), byInode);
      }
    }
  }

  /** Regular files only, by their path from `folder`. */
  *#listBelow(folder: string, folders: Folders, queries: Query[]): Generator<string> {
    const below = [...(folders.list(folder) ?? [])].filter(([, entry]) => !entry.isFile()).map(([name]) => name);
    for (const inner of ['', ...below.filter((name) => join(folder, name) !== this.#config.stateDir)]) {
      const listing = folders.list(join(folder, inner)) ?? new Map<string, Dirent>();
      for (const [name, entry] of listing) {
        const path = join(inner, name);
        const isTried = listing.size <= MAX_FILES_FOR_ANY_NAME || queries.some((query) => asksFor(query, path, false));
        if (entry.isFile() && isTried) yield path;
      }
    }
  }

  #addFile(
    { scan }: MatchState,
    { folder, name, folders }: { folder: string; name: string; folders: Folders },
    asking: Query[],
    byInode: Map<string | undefined, Query>,
  ): void {
    const [first = byInode.values().next().value] = asking;
    if (!first) return;
    const { log, source } = first;
    const path = join(folders.realPath(dirname(join(folder, name))), basename(name));
    const found = statFile({ path, log, source, relatedLogs: [], kind: 'nearby' }, folders);
    if (!found) return;
    const file = scan.files.get(found.inode) ?? found;
    const moved = byInode.get(file.inode);
    const isMoved = moved?.lost.some(({ entry }) => entry.inode === file.inode && isSameFile(entry, file));
    const queries = moved && isMoved ? [moved] : asking;
    if (file.kind !== 'nearby' || queries.length === 0) return;
    file.nearby ??= new Map();
    for (const query of queries) {
      if (!file.nearby.has(query.log)) file.nearby.set(query.log, this.#describe(query, name, file));
    }
    file.relatedLogs = [...file.nearby.keys()];
    scan.files.set(file.inode, Object.assign(file, file.nearby.values().next().value?.name));
  }

  #describe(query: Query, name: string, file: LogFile): NearbyMatch {
    const { log, source, lost } = query;
    const isOurGzip = name.endsWith('.gz') && isNamedAfter(basename(name), query.name);
    return {
      name: { log, source },
      shape: shapeFor(query, name),
      isNew: file.modifiedAt >= this.#since(source),
      followsEmptyLog:
        isOurGzip &&
        name.includes(sep) &&
        lost.some(({ entry }) => entry.fingerprint.length === 0 && file.modifiedAt >= (entry.bornAt ?? Number.NaN)),
    };
  }
}

function asksFor(query: Query, name: string, anyName: boolean): boolean {
  if (query.shapes.size > 0 && query.shapes.has(shapeFor(query, name))) return true;
  return query.lost.length > 0 && (anyName || isNamedAfter(basename(name), query.name)) && MAY_BE_ROTATED.test(name);
}

/** The log's own name is no number, so that app-1.log does not take the rotations of app-2.log. */
function shapeFor(query: Query, name: string): string {
  return shapeOf(join(dirname(name), basename(name).replace(stemOf(query.name), '*')));
}

/** A ledger of the first release has no times of birth, and then only the content can tell. */
function isSameFile({ bornAt, fingerprint }: Stream['entry'], file: LogFile): boolean {
  return bornAt === undefined ? fingerprint.length > 0 : bornAt === file.bornAt;
}
