const NAMES = {
  400: 'bad_request',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not_found',
  409: 'conflict',
  413: 'too_large',
  429: 'too_many_requests',
  500: 'internal_error',
  503: 'unavailable',
} as const;

/** Thrown in a route, it becomes the answer `{error, message}`. The message names the cause and the fix. */
export class ApiError extends Error {
  readonly status: keyof typeof NAMES;

  constructor(status: keyof typeof NAMES, message: string) {
    super(message);
    this.status = status;
  }

  toJSON(): { error: string; message: string } {
    return { error: NAMES[this.status], message: this.message };
  }
}
