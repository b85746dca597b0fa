import type { ErrorGroup } from './types.js';

// What a group's own words say about its weight, whatever its history.

const FATAL =
  /OutOfMemory|out of memory|\bMemoryError|Cannot allocate memory|Allowed memory size|ENOSPC|No space left|disk (?:is )?full|quota exceeded \(122\)|Read-only file system|Too many open files|EMFILE|APPLICATION FAILED TO START|Application run failed|EADDRINUSE|Address already in use/i;

const EXHAUSTED =
  /Connection is not available|pool.{0,30}(?:exhausted|is full|timed? ?out)|QueuePool limit|(?:obtain|acquir|fetch)\w* a (?:new )?connection|too many (?:connections|clients)|connection slots|max_children|worker_connections are not enough|RejectedExecution/i;

function wordsOf({ title, rootCause }: ErrorGroup): string {
  return `${title}\n${rootCause ?? ''}`;
}

/** Never an acceptable background: the process is out of memory, disk or descriptors, or cannot start. */
export function isFatal(group: ErrorGroup): boolean {
  return FATAL.test(wordsOf(group));
}

/** Something has run out, which makes other errors follow. */
export function isExhaustion(group: ErrorGroup): boolean {
  return isFatal(group) || EXHAUSTED.test(wordsOf(group));
}
