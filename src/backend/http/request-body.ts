import type { IncomingMessage } from 'node:http';
import { gunzipSync } from 'node:zlib';
import type { HttpBindings } from '@hono/node-server';
import type { MiddlewareHandler } from 'hono';
import { errorCode } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { MAX_BODY_BYTES } from '../../protocol/limits.js';
import { ApiError } from './api-error.js';

const tooLarge = (maxBytes: number): ApiError =>
  new ApiError(413, `The body is over ${formatBytes(maxBytes)}, as sent or after gunzip. Send less at a time.`);

/** `hold` is told of the bytes before they are kept, and throws to refuse them. */
async function readBody(request: IncomingMessage, maxBytes: number, hold?: (bytes: number) => void): Promise<Buffer> {
  let size = 0;
  const grow = (bytes: number): void => {
    size += bytes;
    if (size > maxBytes) throw tooLarge(maxBytes);
    hold?.(bytes);
  };
  const declared = Number(request.headers['content-length'] ?? 0);
  const pieces: Buffer[] = [];
  try {
    grow(declared);
    for await (const piece of request.iterator({ destroyOnReturn: false })) {
      if (declared === 0) grow(piece.length);
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  } catch (error) {
    // Discards the rest: many clients read no answer until they have sent it all.
    request.resume();
    throw error instanceof ApiError ? error : new ApiError(400, 'The connection ended before the body did.');
  }
}

export function limitBody(maxBytes: number): MiddlewareHandler<{ Bindings: HttpBindings }> {
  return async ({ env: { incoming } }, next) => {
    // Where Hono's Node adapter looks for a body that has been read already.
    Object.assign(incoming, { rawBody: await readBody(incoming, maxBytes) });
    await next();
  };
}

export async function readIngestBody(request: IncomingMessage, hold: (bytes: number) => void): Promise<Buffer> {
  const encoding = request.headers['content-encoding']?.toLowerCase() || 'identity';
  if (!['identity', 'gzip'].includes(encoding)) throw new ApiError(400, 'Content-Encoding must be gzip, or absent.');
  const sent = await readBody(request, MAX_BODY_BYTES, hold);
  if (encoding === 'identity') return sent;
  const body = gunzip(sent);
  hold(body.length);
  return body;
}

function gunzip(body: Buffer): Buffer {
  try {
    return gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    throw errorCode(error) === 'ERR_BUFFER_TOO_LARGE'
      ? tooLarge(MAX_BODY_BYTES)
      : new ApiError(400, 'The body is not valid gzip.');
  }
}
