import type { Context } from 'hono';
import { z } from 'zod';
import { ApiError } from './api-error.js';

const decoder = new TextDecoder();

/** The 400 names the first wrong field, under `name` if given, and never quotes its value. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, name?: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path = [], message } = result.error.issues[0] ?? {};
  throw new ApiError(400, `${[name, z.core.toDotPath(path)].filter(Boolean).join('.') || 'body'}: ${message}`);
}

export function decodeJson(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(decoder.decode(bytes));
  } catch {
    throw new ApiError(400, 'The body is not valid JSON.');
  }
}

export async function readJson<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  return validate(schema, decodeJson(new Uint8Array(await c.req.arrayBuffer())));
}
