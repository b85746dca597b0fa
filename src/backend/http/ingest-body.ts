import type { IncomingMessage } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { errorCode } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { MAX_BODY_BYTES } from '../../protocol/limits.js';
import { ApiError } from './api-error.js';

const tooLarge = (): ApiError =>
  new ApiError(413, `The body is over ${formatBytes(MAX_BODY_BYTES)}, as sent or after gunzip. Send smaller batches.`);

/** `hold` is told of the bytes before they are kept, and throws to refuse them. */
export async function readBody(request: IncomingMessage, hold: (bytes: number) => void): Promise<Buffer> {
  let size = 0;
  const grow = (bytes: number): void => {
    size += bytes;
    if (size > MAX_BODY_BYTES) throw tooLarge();
    hold(bytes);
  };
  const declared = Number(request.headers['content-length'] ?? 0);
  grow(declared);
  const pieces: Buffer[] = [];
  try {
    // The socket must outlive a refusal, to carry the answer.
    for await (const piece of request.iterator({ destroyOnReturn: false })) {
      if (declared === 0) grow(piece.length);
      pieces.push(piece);
    }
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(400, 'The connection ended before the body did.');
  }
  return Buffer.concat(pieces);
}

export function decompress(body: Buffer, encoding: string = 'identity'): Buffer {
  if (/^(?:identity)?$/i.test(encoding)) return body;
  if (!/^gzip$/i.test(encoding)) throw new ApiError(400, 'Content-Encoding must be gzip, or absent.');
  try {
    return gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES, chunkSize: 256 * 1024 });
  } catch (error) {
    throw errorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : new ApiError(400, 'The body is not valid gzip.');
  }
}
