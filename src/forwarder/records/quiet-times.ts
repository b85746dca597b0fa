/** How long a record waits for more lines. */
export const RECORD_QUIET_MS = 600;

/** How long a line waits for its newline. */
export const LINE_QUIET_MS = 5000;
