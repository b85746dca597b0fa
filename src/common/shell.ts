/** Quoted, if need be, for a command that the user will paste. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The executable as the user calls it: a local install is not on their PATH. */
export function ownCommand(): string {
  const [, script = ''] = process.argv;
  if (script.endsWith('.js')) return `node ${shellWord(script)}`;
  return `${process.env.npm_command === 'exec' ? 'npx ' : ''}server-doctor-forwarder`;
}
