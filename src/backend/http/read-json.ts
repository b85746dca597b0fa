import type { Context } from 'hono';
import { z } from 'zod';
import { formatCount } from '../../common/format.js';
import { ApiError } from './api-error.js';

const decoder = new TextDecoder();

/** A parsed value takes up to 100 bytes, however short its text. A full request of log events has fewer than this. */
const MAX_VALUES = 500_000;

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** Below this a body cannot cost much, and a forwarder's batch is spared the count. */
const COUNT_FROM_BYTES = 2 * 1024 * 1024;

/** The 400 names the first wrong field, under `name` if given, and never quotes its value. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, name?: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path = [], message } = result.error.issues[0] ?? {};
  throw new ApiError(400, `${[name, z.core.toDotPath(path)].filter(Boolean).join('.') || 'body'}: ${message}`);
}

export function decodeJson(bytes: Uint8Array): unknown {
  if (bytes.length > COUNT_FROM_BYTES && countValues(bytes) > MAX_VALUES) {
    throw new ApiError(413, `The body has over ${formatCount(MAX_VALUES)} JSON values. Send less at a time.`);
  }
  try {
    return JSON.parse(decoder.decode(bytes));
  } catch {
    throw new ApiError(400, 'The body is not valid JSON.');
  }
}

function countValues(json: Uint8Array): number {
  let values = 0;
  let isInString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) index++;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) values++;
  }
  return values;
}

export async function readJson<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  return validate(schema, decodeJson(new Uint8Array(await c.req.arrayBuffer())));
}
