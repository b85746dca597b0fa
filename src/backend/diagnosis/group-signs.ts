import { signOf } from '../../log-text/signs.js';
import type { ErrorGroup } from './types.js';

export { signOf };

export function isFatal(group: ErrorGroup): boolean {
  return group.level === 'ERROR' && signOf(group)?.fatal === true;
}

/** Whether a steady group is still no background: a pool may run out now and then, but not all the time. */
export function isPersistent(group: ErrorGroup): boolean {
  return isFatal(group) || (group.level === 'ERROR' && signOf(group) !== undefined && group.perMinute >= 1);
}
