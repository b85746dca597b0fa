/** A failure that the user can fix. The CLI prints its message, which names the cause and the fix, with no stack. */
export class UserError extends Error {
  /** 2 for a wrong call or config, 1 for anything else. */
  readonly exitCode: 1 | 2;

  constructor(message: string, exitCode: 1 | 2 = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** The system's code, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message || (errorCode(error) ?? error.name) : String(error);
}

/** Why a file that the user named cannot be read, with the fix. `own` overrides the message for some error codes. */
export function describeFileError(error: unknown, own: Record<string, string> = {}): string {
  const causes: Record<string, string> = {
    ENOENT: 'there is no such file; correct the path',
    EACCES: 'permission denied; let this user read the file',
    EISDIR: 'it is a folder; name the file',
    ...own,
  };
  const code = errorCode(error) ?? '';
  // The system's own message quotes the path, which may be a secret put under the wrong key.
  return causes[code] ?? ((error as { syscall?: string }).syscall ? code : errorMessage(error));
}
