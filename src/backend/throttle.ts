/** Returns a function that says yes for a task at most once in `everyMs`, beginning at once. */
export function createThrottle(now: () => number): (task: string, everyMs: number) => boolean {
  const lastRun = new Map<string, number>();
  return (task, everyMs) => {
    // The absolute value keeps a clock that was set back from putting the task off.
    if (Math.abs(now() - (lastRun.get(task) ?? -Infinity)) < everyMs) return false;
    lastRun.set(task, now());
    return true;
  };
}
