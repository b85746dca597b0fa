import { existsSync } from 'node:fs';
import { join, parse, sep } from 'node:path';
import picomatch from 'picomatch';
import type { LogSource } from '../config/config.js';
import type { Folders } from './folders.js';

// picomatch matches the names and the walk is ours: glob libraries hide unreadable folders, do not say which folders
// to watch, and would take a folder named `[prod]` or `(old)` for a pattern.

const MAY_BE_PATTERN = /[*?[{(]/;

const matchers = new Map<string, (name: string) => boolean>();

export function isGlob(path: string): boolean {
  return MAY_BE_PATTERN.test(path) && !existsSync(path);
}

/** The paths that a source names. A plain path is returned whether or not it exists. */
export function expandGlob({ path, exclude }: Pick<LogSource, 'path' | 'exclude'>, folders: Folders): string[] {
  const { root } = parse(path);
  const paths = isGlob(path) ? [...new Set(walk(root, path.slice(root.length).split(sep), folders))] : [path];
  return paths.filter((match) => !isExcluded(exclude, match));
}

/** Whether the source names `path`, which need not exist. */
export function matchesSource(source: LogSource, path: string): boolean {
  return matchesGlob(source.path.split(sep), path.split(sep)) && !isExcluded(source.exclude, path);
}

function isExcluded(exclude: string[], path: string): boolean {
  return exclude.some((glob) => matchesGlob(glob.split(sep), path.split(sep)));
}

/** The paths that a glob would match, had their files not been gzipped. */
export function expandPacked({ path, exclude }: LogSource, folders: Folders): string[] {
  if (!isGlob(path) || path.endsWith('*')) return [];
  const packed = { path: `${path}.gz`, exclude: exclude.flatMap((glob) => [glob, `${glob}.gz`]) };
  return expandGlob(packed, folders).map((match) => match.slice(0, -'.gz'.length));
}

function* walk(folder: string, [segment, ...rest]: string[], folders: Folders): Generator<string> {
  if (segment === undefined) return;
  const literal = join(folder, segment);
  if (!MAY_BE_PATTERN.test(segment) || (!segment.includes('*') && existsSync(literal))) {
    if (rest.length > 0) yield* walk(literal, rest, folders);
    else if (folders.list(folder)?.has(segment)) yield literal;
    return;
  }
  if (segment === '**') yield* walk(folder, rest.length > 0 ? rest : ['*'], folders);
  for (const [name, entry] of folders.list(folder) ?? []) {
    if (segment === '**') {
      // Not through links, which can form a loop.
      if (entry.isDirectory() && name[0] !== '.') yield* walk(join(folder, name), [segment, ...rest], folders);
    } else if (matchesName(segment, name)) {
      if (rest.length === 0 && !entry.isDirectory()) yield join(folder, name);
      else if (entry.isDirectory() || entry.isSymbolicLink()) yield* walk(join(folder, name), rest, folders);
    }
  }
}

function matchesGlob([segment, ...rest]: string[], names: string[]): boolean {
  // A folder that is excluded takes everything in it along.
  if (segment === undefined) return true;
  if (segment === '**') return names.some((_, skipped) => matchesGlob(rest, names.slice(skipped)));
  return names[0] !== undefined && matchesName(segment, names[0]) && matchesGlob(rest, names.slice(1));
}

function matchesName(pattern: string, name: string): boolean {
  if (pattern === name || !MAY_BE_PATTERN.test(pattern)) return pattern === name;
  const matches = matchers.get(pattern) ?? picomatch(pattern, { nonegate: true });
  matchers.set(pattern, matches);
  return matches(name);
}
