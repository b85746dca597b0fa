/** Returns `isDue(task, everyMs)`, which is true on the first call for a task and then at most once in `everyMs`. */
export function createThrottle(now: () => number): (task: string, everyMs: number) => boolean {
  const lastRun = new Map<string, number>();
  return (task, everyMs) => {
    // The absolute value keeps a clock that was set back from putting the task off.
    if (Math.abs(now() - (lastRun.get(task) ?? -Infinity)) < everyMs) return false;
    lastRun.set(task, now());
    return true;
  };
}
