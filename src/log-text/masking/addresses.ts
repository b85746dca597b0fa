import { SLASH } from './known-shapes.js';

// Secrets that come with an `@`.

const notIn = (characters: string): string => `[^ \\t\\r\\n"'\\\\<>${characters}]`;

export const URL_CREDENTIALS: RegExp = new RegExp(
  [
    // After `host:8080/`, an `@` is part of the path.
    `:${SLASH}${SLASH}${notIn('/:?#[')}{0,128}:(?!\\d{1,5}[/?])(${notIn('/')}{1,2048}|${notIn('@')}{1,128})@`,
    `:${SLASH}${SLASH}(?=[A-Za-z_-]{0,64}\\d)([\\w-]{20,256})@`,
    `:(${notIn(':')}{1,128})@(?:tcp|unix)\\(`,
    `:thin:\\w{1,64}/(${notIn('')}{1,128})@`,
  ].join('|'),
  'dg',
);

export const EMAILS: RegExp =
  /(?<![\w.%+\\-](?<!\\[nrt]))[\w.%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b/dg;
