/** The backend's root, with any path prefix: this script is served from its `assets/`. */
export const ROOT_URL: URL = new URL('..', import.meta.url);

/** Gets a `refused` event when the backend answers 401. */
export const sessionEvents: EventTarget = new EventTarget();

const DEADLINE_MS = 60_000;

export class RequestError extends Error {
  /** 0 with no reply. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

interface Call {
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  body?: object;
  signal?: AbortSignal;
}

export async function request(path: string, { method, body, signal }: Call = {}): Promise<Response> {
  const init = body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  const response = await fetch(new URL(`api/${path}`, ROOT_URL), { method, signal, ...init }).catch(() => {
    throw new RequestError(0, 'The backend did not answer. Check your connection, and that it is running.');
  });
  if (response.ok) return response;
  if (response.status === 401) sessionEvents.dispatchEvent(new Event('refused'));
  // A proxy's error page is not JSON.
  const refusal = await response.json().catch(() => undefined);
  throw new RequestError(response.status, refusal?.message ?? `The backend answered with HTTP ${response.status}.`);
}

/** With a deadline, so that a stalled connection cannot leave an old verdict looking current. */
export async function requestJson<T>(path: string, call: Call = {}): Promise<T> {
  const signals = [call.signal ?? [], AbortSignal.timeout(DEADLINE_MS)].flat();
  return (await request(path, { ...call, signal: AbortSignal.any(signals) })).json();
}

export function serverPath(name: string, rest: string): string {
  return `servers/${encodeURIComponent(name)}/${rest}`;
}
