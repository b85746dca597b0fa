import { z } from 'zod';
import { DAY_MS } from '../../common/time.js';
import { MAX_EVENT_ID_LENGTH } from '../../protocol/limits.js';
import { LEVELS, type Level, LIFECYCLE_KINDS, type LifecycleFact } from '../../protocol/wire.js';
import type { IngestServer } from '../store/servers.js';
import { cleanText, storable } from './text.js';

/** The end of the year 9999. */
const MAX_TIME = 253_402_300_799_999;
const TIME_RULE = 'must be a time in epoch milliseconds';

export const time: z.ZodType<number> = z
  .number(TIME_RULE)
  .min(-MAX_TIME, TIME_RULE)
  .max(MAX_TIME, TIME_RULE)
  .overwrite(Math.floor);

/** In seconds it would be stored under 1970, where nobody looks. Not for logs, whose times an app may really misprint so. */
export const sampleTime: z.ZodType<number> = time.refine(
  (value) => Math.abs(value * 1000 - Date.now()) > DAY_MS,
  'looks like seconds, and must be epoch milliseconds',
);

export const amount: z.ZodType<number> = z.number().min(0).max(Number.MAX_SAFE_INTEGER).overwrite(Math.round);

export const eventId: z.ZodType<string | null | undefined> = z
  .string()
  .max(MAX_EVENT_ID_LENGTH, `must have at most ${MAX_EVENT_ID_LENGTH} characters`)
  .overwrite(storable)
  .nullish();

export function text(maxLength: number): z.ZodType<string> {
  return z.string().overwrite((value) => cleanText(value, maxLength));
}

/** Keeps the first `maxItems`, where refusing the request would lose more. */
export function list<T>(item: z.ZodType<T>, maxItems: number): z.ZodType<T[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value.slice(0, maxItems) : value), z.array(item));
}

/** A kind from a later forwarder is dropped, and its event kept. */
export const lifecycle: z.ZodType<LifecycleFact | null | undefined> = z
  .object({ kind: z.enum(LIFECYCLE_KINDS), exitCode: z.int32().optional(), version: text(300).optional() })
  .nullish()
  .catch(undefined);

/** The sender's clock minus the backend's: by the request's own header, else by the latest heartbeat. */
export function readSkew(header: string | undefined, server: IngestServer, now: number): number | undefined {
  if (header && /^\d{1,14}$/.test(header)) return Number(header) - now;
  return server.heartbeatAt === null ? undefined : server.clockSkewMs;
}

const LEVEL_ALIASES: Record<string, Level> = { WARNING: 'WARN', FATAL: 'ERROR', CRITICAL: 'ERROR', SEVERE: 'ERROR' };

/** In any letter case. */
export const level: z.ZodType<Level> = z.preprocess(
  (value) => {
    if (LEVELS.includes(value as Level)) return value;
    const word = typeof value === 'string' ? value.trim().toUpperCase() : '';
    return LEVEL_ALIASES[word] ?? word;
  },
  z.enum(LEVELS, `must be one of ${LEVELS.join(', ')}`),
);
