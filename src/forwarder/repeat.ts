export interface Repeating {
  stop(): void;
}

/** Runs `task` at once and then every `intervalMs`, never two at a time. Its signal aborts on `stop`. */
export function repeat(intervalMs: number, task: (stopped: AbortSignal) => Promise<void>): Repeating {
  const stopping = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const run = async (): Promise<void> => {
    const dueAt = performance.now() + intervalMs;
    try {
      await task(stopping.signal);
    } catch (error) {
      if (!stopping.signal.aborted) throw error;
    }
    if (!stopping.signal.aborted) timer = setTimeout(run, Math.max(dueAt - performance.now(), 0));
  };
  void run();
  return {
    stop(): void {
      stopping.abort();
      clearTimeout(timer);
    },
  };
}
