import { basename, dirname, join } from 'node:path';
import type { LogSource } from '../config/config.js';
import type { Folders } from './folders.js';
import { expandPacked } from './glob.js';
import { type Certainty, findRotatedFrom, shapeOf } from './rotated-names.js';

/**
 * From the surest to the least sure. `live` has the log's own name, `matched` is a rotation that the glob matches,
 * `sure` and `maybe` are only named like one, and `nearby` was found by a search for a lost file.
 */
export const FILE_KINDS = ['live', 'matched', 'sure', 'maybe', 'nearby'] as const;
type FileKind = (typeof FILE_KINDS)[number];

/** What a file's name says about it. */
export interface NamedFile {
  /** With links resolved. */
  path: string;
  source: LogSource;
  /** The log that it belongs to, by the name that the source gives it. */
  log: string;
  /** Other logs that it could be a generation or a copy of. */
  relatedLogs: string[];
  kind: FileKind;
}

/** A log that has been followed before, so that its rotations are found even while nothing has its name. */
export interface KnownLog {
  source: string;
  log: string;
  /** Where its name led then, if that is a link. */
  target?: string;
}

/** Logs by folder and by the name that their files are rotated from. */
type Roots = Map<string, Map<string, string>>;

/** Sorts the source's matches, and the names beside them, into logs and their rotations. */
export function* nameFiles(
  source: LogSource,
  matches: string[],
  known: KnownLog[],
  folders: Folders,
): Generator<NamedFile> {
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
    const rotations = [...logs.keys()].filter((name) =>
      findRotatedFrom(name, logs).some(([, certainty]) => certainty === 'sure'),
    );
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

  /** The logs in the folder above that a file is a rotation of, as Log4j2's 2027-01/app-01-02-2027-1.log.gz is. */
  const logsAbove = (path: string): string[] => {
    const logs = roots.get(dirname(dirname(path)));
    if (!logs) return [];
    const rotatedFrom = findRotatedFrom(basename(path), logs).filter(([, certainty]) => certainty === 'sure');
    return rotatedFrom.map(([root]) => logs.get(root) as string);
  };

  // Under a glob of dated names, a whole log may have come and been gzipped while we were stopped.
  for (const log of expandPacked(source, folders)) {
    const path = locate(log);
    const isKnown = findRotatedFrom(`${basename(path)}.gz`, roots.get(dirname(path)) ?? new Set()).length > 0;
    if (isKnown || targetShapes.has(join(dirname(path), shapeOf(basename(path))))) continue;
    // Under its own name, as in worker/app.log.gz, it is another log.
    const [above] = logsAbove(`${path}.gz`).filter((other) => basename(other) !== basename(path));
    addRoot(path, above ?? log);
  }

  for (const [folder, logs] of roots) {
    // A folder may let us open a file without letting us list it.
    for (const name of (folders.list(folder) ?? logs).keys()) {
      const path = join(folder, name);
      const match = matched.get(path);
      const relatedLogs = findRotatedFrom(name, logs).map(([root, certainty]): [string, Certainty] => [
        logs.get(root) as string,
        certainty,
      ]);
      const former = logs.get(name);
      const shapedLike = targetShapes.size > 0 && targetShapes.get(join(folder, shapeOf(name)));
      if (former && former !== match) relatedLogs.unshift([former, 'sure']);
      if (shapedLike) relatedLogs.push([shapedLike, 'maybe']);
      const [log, certainty] = relatedLogs.find(([, how]) => how === 'sure') ?? relatedLogs[0] ?? [];
      const named = {
        path: links.get(path) ?? path,
        source,
        relatedLogs: [...relatedLogs.map(([other]) => other), ...logsAbove(path)],
      };
      if (match && former === match) yield { ...named, log: match, kind: 'live' };
      else if (log && certainty) yield { ...named, log, kind: match ? 'matched' : certainty };
    }
  }
}
