import type { ErrorGroup } from './types.js';

/** What a group's own words say, whatever its history. Each of these makes other errors follow. */
interface Sign {
  /** Completes "an error about …". */
  about: string;
  /** Never an acceptable background. */
  fatal: boolean;
  pattern: RegExp;
}

const SIGNS: Sign[] = [
  {
    about: 'running out of memory',
    fatal: true,
    pattern: /OutOfMemory|out of memory|\bMemoryError|Cannot allocate memory|Allowed memory size/i,
  },
  { about: 'a full disk', fatal: true, pattern: /ENOSPC|No space left|disk (?:is )?full|Disk quota exceeded/i },
  { about: 'too many open files', fatal: true, pattern: /Too many open files|EMFILE/i },
  {
    about: 'a failed start',
    fatal: true,
    pattern: /APPLICATION FAILED TO START|Application run failed|EADDRINUSE|Address already in use/i,
  },
  {
    about: 'running out of connections',
    fatal: false,
    pattern:
      /Connection is not available|QueuePool limit|(?:obtain|acquir|fetch)\w* a (?:new )?connection|too many (?:connections|clients)|connection slots/i,
  },
  {
    about: 'an exhausted pool',
    fatal: false,
    pattern: /\bpool\b.{0,20}(?:exhausted|is full)|max_children|worker_connections are not enough|RejectedExecution/i,
  },
];

export function signOf({ title, rootCause }: ErrorGroup): Sign | undefined {
  return SIGNS.find(({ pattern }) => pattern.test(rootCause ?? '') || pattern.test(title));
}

export function isFatal(group: ErrorGroup): boolean {
  return group.level === 'ERROR' && signOf(group)?.fatal === true;
}

/** Whether a steady group is still no background: a pool may run out now and then, but not all the time. */
export function isPersistent(group: ErrorGroup): boolean {
  return isFatal(group) || (group.level === 'ERROR' && signOf(group) !== undefined && group.perMinute >= 1);
}
