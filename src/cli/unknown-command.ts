import type { Command } from 'commander';
import { closest, distance } from 'fastest-levenshtein';
import { printable } from '../common/format.js';

/** Commander suggests a command by itself only in a program that has no default action. */
export function refuseUnknownCommand(program: Command, word: string): never {
  const typed = word.toLowerCase();
  const names = program.commands.map((command) => command.name());
  const nearest = closest(typed, names);
  const meant = /\.ya?ml$/.test(typed) ? `--config ${word}` : distance(typed, nearest) <= 2 && nearest;
  return program.error(printable(`error: unknown command '${word}'${meant ? `\n(Did you mean ${meant}?)` : ''}`));
}
