import { useEffect, useState } from 'preact/hooks';
import { type ApiError, requestJson } from './api.js';

const RETRY_MS = 5000;

export interface Resource<T> {
  /** Kept while a refresh fails, so that the page can show both. */
  data?: T;
  error?: ApiError;
  /** `data`, if any, still belongs to the previous path. */
  loading: boolean;
  reload(): void;
}

/** Runs `step` now, and again after the delay that it returns. Rests while the tab is hidden. */
export function poll(step: (signal: AbortSignal) => Promise<number | undefined>): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  let timer: number | undefined;
  const whenVisible = (): void => {
    if (document.hidden) document.addEventListener('visibilitychange', run, { once: true, signal });
    else void run();
  };
  const run = async (): Promise<void> => {
    const delay = await step(signal);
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
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const [attempt, setAttempt] = useState(0);

  useEffect(
    () =>
      poll(async (signal) => {
        try {
          setState({ path, data: await requestJson<T>(path, { signal }) });
          return refreshMs;
        } catch (caught) {
          const error = caught as ApiError;
          const mayPass = !(error.status >= 400 && error.status < 429);
          if (!signal.aborted)
            setState((old) => ({ path, error, data: mayPass && old.path === path ? old.data : undefined }));
          return mayPass ? RETRY_MS : undefined;
        }
      }),
    [path, refreshMs, attempt],
  );

  const loading = state.path !== path;
  return {
    data: state.data,
    error: loading ? undefined : state.error,
    loading,
    reload: () => setAttempt((n) => n + 1),
  };
}
