import picomatch from 'picomatch';

/** Whether a channel or rule that is limited to `globs` is for this server. With no globs it is for all. */
export function coversServer(globs: string[], serverName: string): boolean {
  return globs.length === 0 || picomatch.isMatch(serverName, globs, { nocase: true });
}
