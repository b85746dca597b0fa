import { useEffect, useState } from 'preact/hooks';
import { RequestError, requestJson } from './api.js';

const RETRY_MS = 5000;

/** With a refresh every 5 s, a page says within 15 s that its backend hangs. The request itself goes on waiting. */
const OVERDUE_MS = 8000;

export interface Resource<T> {
  /** Kept while a refresh fails, so that the page can show both. */
  data?: T;
  error?: RequestError;
  /** When `data` arrived. */
  receivedAt?: number;
  /** `data`, if any, still belongs to the previous path. */
  loading: boolean;
  reload(): void;
}

/**
 * Runs `step` now, and again after the delay that it returns. Rests while the tab is hidden.
 * `onOverdue` hears of a step that takes too long.
 */
export function poll(
  step: (signal: AbortSignal) => Promise<number | undefined>,
  onOverdue?: (error: RequestError) => void,
): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  let timer: number | undefined;
  const whenVisible = (): void => {
    if (document.hidden) document.addEventListener('visibilitychange', run, { once: true, signal });
    else void run();
  };
  const run = async (): Promise<void> => {
    timer = setTimeout(() => onOverdue?.(new RequestError(0, 'The backend is not answering.')), OVERDUE_MS);
    const delay = await step(signal);
    clearTimeout(timer);
    if (delay !== undefined && !signal.aborted) timer = setTimeout(whenVisible, delay);
  };
  void run();
  return () => {
    stopped.abort();
    clearTimeout(timer);
  };
}

/** The JSON at an API path, fetched again every `refreshMs` and after a failure that may pass. */
export function useResource<T>(path: string, refreshMs?: number): Resource<T> {
  const [state, setState] = useState<{ path?: string; data?: T; receivedAt?: number; error?: RequestError }>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    const isTransient = ({ status }: RequestError): boolean => !(status >= 400 && status < 429);
    const fail = (error: RequestError): void =>
      setState((old) => ({ ...(isTransient(error) && old.path === path && old), path, error }));
    const load = async (signal: AbortSignal): Promise<number | undefined> => {
      try {
        setState({ path, data: await requestJson<T>(path, { signal }), receivedAt: Date.now() });
        return refreshMs;
      } catch (error) {
        if (!signal.aborted) fail(error as RequestError);
        return isTransient(error as RequestError) ? RETRY_MS : undefined;
      }
    };
    // A request that is not refreshed, such as a search, may take long, so it is never reported as overdue.
    return poll(load, refreshMs ? fail : undefined);
  }, [path, refreshMs, attempt]);

  const loading = state.path !== path;
  return {
    data: state.data,
    receivedAt: state.receivedAt,
    error: loading ? undefined : state.error,
    loading,
    reload: () => setAttempt((n) => n + 1),
  };
}
