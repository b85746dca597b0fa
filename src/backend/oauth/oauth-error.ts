import type { z } from 'zod';
import { ApiError } from '../http/api-error.js';

type OAuthErrorCode =
  | 'invalid_request'
  | 'invalid_client'
  | 'invalid_grant'
  | 'invalid_target'
  | 'unsupported_grant_type'
  | 'invalid_client_metadata'
  | 'invalid_redirect_uri';

/** An ApiError that also has the fields of RFC 6749, section 5.2. */
export class OAuthError extends ApiError {
  readonly code: OAuthErrorCode;

  constructor(code: OAuthErrorCode, message: string) {
    super(400, message);
    this.code = code;
  }

  override toJSON(): { error: string; message: string; error_description: string } {
    return { error: this.code, message: this.message, error_description: this.message };
  }
}

/** Names the first wrong field, and never quotes its value. */
export function parseOrRefuse<T>(schema: z.ZodType<T>, value: unknown, code: OAuthErrorCode): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path = [], message } = result.error.issues[0] ?? {};
  throw new OAuthError(code, `The client's ${path.join('.') || 'data'} is missing or wrong (${message}).`);
}
