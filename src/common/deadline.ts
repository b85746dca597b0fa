/** Runs `task` with a signal that aborts after `timeoutMs`, or when `signal` does, and rejects with that reason. */
export async function withDeadline<Result>(
  timeoutMs: number,
  signal: AbortSignal | undefined,
  task: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  // Not AbortSignal.any, which leaks on a long-lived signal.
  const attempt = new AbortController();
  const cancel = (): void => attempt.abort(signal?.reason);
  const deadline = setTimeout(() => {
    attempt.abort(Object.assign(new Error(`no reply within ${timeoutMs / 1000} s`), { code: 'ETIMEDOUT' }));
  }, timeoutMs);
  signal?.addEventListener('abort', cancel);
  try {
    return await task(attempt.signal);
  } catch (error) {
    throw attempt.signal.reason ?? error;
  } finally {
    clearTimeout(deadline);
    signal?.removeEventListener('abort', cancel);
  }
}
