import { HOUR_MS } from '../common/time.js';

/** A longer record keeps its beginning and its end. */
export const MAX_MESSAGE_BYTES: number = 64 * 1024;

/** The size limit of one ingest request, both as sent and after gunzip. */
export const MAX_BODY_BYTES: number = 8 * 1024 * 1024;

export const MAX_EVENT_ID_LENGTH = 40;

export const HEARTBEAT_INTERVAL_MS = 10_000;

/** Safe in a URL path, a YAML value, a shell word and Markdown without quoting. */
export const SERVER_NAME_PATTERN: RegExp = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;
export const SERVER_NAME_RULE =
  'up to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit';

/** The range of a query that gives no `since`. */
export const DEFAULT_RANGE_MS: number = HOUR_MS;

/** What fits in a header, a .env file and SERVER_DOCTOR_SERVERS. */
export const TOKEN_PATTERN: RegExp = /^[!-~]{1,512}$/;
export const TOKEN_RULE = 'up to 512 printable ASCII characters, with no spaces';

/** Failed checks in a row that count as down. */
export const DOWN_CHECKS = 3;

/** Between two clocks, less than this is ordinary drift, or time in transit. */
export const SKEW_TOLERANCE_MS = 30_000;
