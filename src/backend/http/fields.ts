import { z } from 'zod';

const SERVER_GLOB = /^[\p{L}\p{N}._*?-]{1,64}$/u;

/** A list, or one text. Commas separate globs in either, since no server's name has one. */
export const serverGlobs: z.ZodType<string[]> = z
  .union([z.string(), z.array(z.string())], { error: 'must be a list of names, such as ["web-*"]' })
  .nullish()
  .transform((given) => [given ?? []].flat().flatMap((text) => text.split(/[\s,]+/).filter(Boolean)))
  .pipe(
    z
      .array(z.string().regex(SERVER_GLOB, "must be a server's name, in which * and ? may stand for other characters"))
      .max(100, 'must have at most 100 names'),
  );
