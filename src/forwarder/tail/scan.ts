import { type BigIntStats, lstatSync, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import type { LogSource } from '../config/config.js';
import { type FileVersion, inodeOf, versionOf } from './file-version.js';
import { describeReadError, Folders, isMissing } from './folders.js';
import { expandGlob, isGlob } from './glob.js';
import { FILE_KINDS, type KnownLog, type NamedFile, nameFiles } from './name-files.js';
import { isOtherArchive } from './rotated-names.js';

export interface FileStats {
  inode: string;
  size: number;
  modifiedAt: number;
  bornAt: number;
  version: FileVersion;
}

export interface LogFile extends NamedFile, FileStats {
  /** Of a `nearby` file, by each log that it was found for. */
  nearby?: Map<string, NearbyMatch>;
}

export interface NearbyMatch {
  name: Pick<NamedFile, 'log' | 'source'>;
  /** Of its path from the log's folder. */
  shape: string;
  /** Written since we began to follow the log. */
  isNew: boolean;
  /** A gzip named after a log that was last seen empty, and so has no content to be recognised by. */
  followsEmptyLog: boolean;
}

export interface Scan {
  /** By inode, so that a file with two names is there once. */
  files: Map<string, LogFile>;
  /** The cause and the fix, by path. */
  problems: Map<string, string>;
  /** Each folder that was looked for, with its version from before it was listed. */
  folders: Map<string, FileVersion>;
  listedFolders: string[];
  hasUnreadableFolder: boolean;
}

/** Finds the files of each source and their rotated siblings. It opens none of them. */
export function scanSources(sources: LogSource[], known: KnownLog[] = [], stateDir?: string): Scan {
  const folders = new Folders();
  const files = new Map<string, LogFile>();
  for (const source of sources) {
    const problemsBefore = folders.problems.size;
    const matches = expandGlob(source, folders).filter((path) => !stateDir || !isOwnState(path, source, stateDir));
    const knownHere = known.filter((log) => log.source === source.path);
    let found = 0;
    for (const name of nameFiles(source, matches, knownHere, folders)) {
      const file = statFile(name, folders);
      if (!file) continue;
      if (isWanted(file)) found++;
      const twin = files.get(file.inode);
      files.set(file.inode, twin ? mergeNames(twin, file) : file);
    }
    if (found === 0 && folders.problems.size === problemsBefore) {
      const cause = isGlob(source.path) ? 'no file matches this glob' : 'no such file';
      folders.problems.set(
        source.path,
        `${cause}; waiting for one. If that is a surprise, check the path and its mount`,
      );
    }
  }
  return {
    files,
    problems: folders.problems,
    folders: folders.versions,
    listedFolders: folders.listed,
    hasUnreadableFolder: folders.hasUnreadable,
  };
}

export function isWanted({ kind }: Pick<LogFile, 'kind'>): boolean {
  return kind === 'live' || kind === 'matched';
}

function statFile(name: NamedFile, folders: Folders): LogFile | undefined {
  const report = (message: string): undefined => {
    if (isWanted(name)) folders.problems.set(name.kind === 'live' ? name.log : name.path, message);
  };
  if (isOtherArchive(name.path)) return report('only plain and gzipped logs can be read; exclude this file');
  let stats: BigIntStats;
  try {
    stats = statSync(name.path, { bigint: true });
  } catch (error) {
    if (!isMissing(error))
      return folders.problems.has(dirname(name.path)) ? undefined : report(describeReadError(error));
    return isLink(name.path)
      ? report('a dangling symbolic link: its target does not exist here; mount it too')
      : undefined;
  }
  if (stats.isDirectory()) return report(`a folder, not a file; name its logs, as in ${join(name.log, '*.log')}`);
  if (!stats.isFile()) return report('not a regular file but a FIFO, socket or device; have the app write to a file');
  return { ...name, ...describeStats(stats) };
}

export function describeStats(stats: BigIntStats): FileStats {
  return {
    inode: inodeOf(stats),
    size: Number(stats.size),
    modifiedAt: Number(stats.mtimeMs),
    bornAt: Number(stats.birthtimeMs),
    version: versionOf(stats),
  };
}

function mergeNames(first: LogFile, second: LogFile): LogFile {
  // Between equals, a file's own name wins over a link to it.
  const rank = ({ kind, log, path }: LogFile): number =>
    FILE_KINDS.indexOf(kind) * 2 + Number(kind === 'live' && basename(log) !== basename(path));
  const [best, other] = rank(second) < rank(first) ? [second, first] : [first, second];
  return { ...best, relatedLogs: [...best.relatedLogs, other.log, ...other.relatedLogs] };
}

/** The state folder may lie within a glob's reach, or even be the folder of the logs. */
function isOwnState(path: string, source: LogSource, stateDir: string): boolean {
  const OWN_NAMES = /^(?:ledger|first-start-|daemon-\w+\.sock|refused\.jsonl|spool\b)/;
  return path !== source.path && path.startsWith(stateDir + sep) && OWN_NAMES.test(path.slice(stateDir.length + 1));
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}
