import { type BigIntStats, lstatSync, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import type { LogSource } from '../config/config.js';
import { describeReadError, Folders, isMissing } from './folders.js';
import { expandGlob, isGlob } from './glob.js';
import { findKin, isOtherArchive, type Kinship, shapeOf } from './rotated-names.js';
import { inodeOf, type Stamp, stampOf } from './stamp.js';

/** In falling order of standing: has the log's own name, is matched by the glob, or is only named like a rotation. */
const STANDINGS = ['live', 'matched', 'sure', 'maybe'] as const;
export type Standing = (typeof STANDINGS)[number];

export interface LogFile {
  /** With links resolved. */
  path: string;
  source: LogSource;
  /** The log that it belongs to, by the name that the source gives it. */
  log: string;
  /** Other logs that it could be a generation or a copy of. */
  kin: string[];
  standing: Standing;
  inode: string;
  size: number;
  modifiedAt: number;
  bornAt: number;
  stamp: Stamp;
}

/** A log that has been followed before, so that its rotations are found even while nothing has its name. */
export interface KnownLog {
  source: string;
  log: string;
  /** Where its name led then, if that is a link. */
  target?: string;
}

export interface Scan {
  /** By inode, so that a file with two names is there once. */
  files: Map<string, LogFile>;
  /** The cause and the fix, by path. */
  problems: Map<string, string>;
  /** Each folder that was looked for, with its stamp from before it was listed. */
  folders: Map<string, Stamp>;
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
    folders: folders.stamps,
    listedFolders: folders.listed,
    hasUnreadableFolder: folders.hasUnreadable,
  };
}

export function isWanted({ standing }: Pick<LogFile, 'standing'>): boolean {
  return standing === 'live' || standing === 'matched';
}

type Name = Pick<LogFile, 'path' | 'source' | 'log' | 'kin' | 'standing'>;

/** Logs by folder and by the name that their files are rotated from. */
type Roots = Map<string, Map<string, string>>;

function* nameFiles(source: LogSource, matches: string[], known: KnownLog[], folders: Folders): Generator<Name> {
  const locate = (path: string): string => join(folders.realPath(dirname(path)), basename(path));
  const roots: Roots = new Map();
  const addRoot = (path: string, log: string): void => {
    const folder = dirname(path);
    roots.set(folder, (roots.get(folder) ?? new Map()).set(basename(path), log));
  };
  const matched = new Map(matches.map((match) => [locate(match), match]));
  for (const { log } of known) addRoot(locate(log), log);
  for (const [path, match] of matched) addRoot(path, match);
  // A glob may match rotations as well, and those are no logs of their own.
  for (const logs of roots.values()) {
    const rotations = [...logs.keys()].filter((name) => findKin(name, logs).some(([, kinship]) => kinship === 'sure'));
    for (const name of rotations) logs.delete(name);
  }

  // A link may go from app-1.log to app-2.log, so names shaped like its target may be generations too.
  const targetShapes = new Map<string, string>();
  const addTarget = (target: string, log: string): void => {
    if (!roots.get(dirname(target))?.has(basename(target))) addRoot(target, log);
    targetShapes.set(join(dirname(target), shapeOf(basename(target))), log);
  };
  for (const { log, target } of known) if (target && target !== locate(log)) addTarget(target, log);
  const links = new Map<string, string>();
  for (const [path, match] of matched) {
    if (folders.list(dirname(path))?.get(basename(path))?.isFile()) continue;
    links.set(path, folders.realPath(path));
    if (links.get(path) !== path) addTarget(folders.realPath(path), match);
  }

  for (const [folder, logs] of roots) {
    // A folder may let us open a file without letting us list it.
    for (const name of (folders.list(folder) ?? logs).keys()) {
      const path = join(folder, name);
      const match = matched.get(path);
      const kin = findKin(name, logs).map(([root, kinship]): [string, Kinship] => [logs.get(root) as string, kinship]);
      const former = logs.get(name);
      const shapedLike = targetShapes.size > 0 && targetShapes.get(join(folder, shapeOf(name)));
      if (former && former !== match) kin.unshift([former, 'sure']);
      if (shapedLike) kin.push([shapedLike, 'maybe']);
      const [log, kinship] = kin.find(([, how]) => how === 'sure') ?? kin[0] ?? [];
      const named = { path: links.get(path) ?? path, source, kin: kin.map(([other]) => other) };
      if (match && former === match) yield { ...named, log: match, standing: 'live' };
      else if (log && kinship) yield { ...named, log, standing: match ? 'matched' : kinship };
    }
  }
}

function statFile(name: Name, folders: Folders): LogFile | undefined {
  const complain = (message: string): undefined => {
    if (isWanted(name)) folders.problems.set(name.standing === 'live' ? name.log : name.path, message);
  };
  if (isOtherArchive(name.path)) return complain('only plain and gzipped logs can be read; exclude this file');
  let stats: BigIntStats;
  try {
    stats = statSync(name.path, { bigint: true });
  } catch (error) {
    if (!isMissing(error))
      return folders.problems.has(dirname(name.path)) ? undefined : complain(describeReadError(error));
    return isLink(name.path)
      ? complain('a dangling symbolic link: its target does not exist here; mount it too')
      : undefined;
  }
  if (stats.isDirectory()) return complain(`a folder, not a file; name its logs, as in ${join(name.log, '*.log')}`);
  if (!stats.isFile()) return complain('not a regular file but a FIFO, socket or device; have the app write to a file');
  return {
    ...name,
    inode: inodeOf(stats),
    size: Number(stats.size),
    modifiedAt: Number(stats.mtimeMs),
    bornAt: Number(stats.birthtimeMs),
    stamp: stampOf(stats),
  };
}

function mergeNames(first: LogFile, second: LogFile): LogFile {
  // Between equals, a file's own name wins over a link to it.
  const rank = ({ standing, log, path }: LogFile): number =>
    STANDINGS.indexOf(standing) * 2 + Number(standing === 'live' && basename(log) !== basename(path));
  const [best, other] = rank(second) < rank(first) ? [second, first] : [first, second];
  return { ...best, kin: [...best.kin, other.log, ...other.kin] };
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
