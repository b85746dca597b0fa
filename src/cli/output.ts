import { printable } from '../common/format.js';

// What a command prints may quote a log, a path or a backend, and none of those may steer the terminal.

export function printLine(text: string): void {
  console.log(printable(text));
}

/** To stderr, so that it stays out of a pipe. */
export function printToStderr(text: string): void {
  console.error(printable(text));
}

/** Left-aligned columns under the first row's headings. */
export function printTable(rows: string[][]): void {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
    printLine(cells.join('  ').trimEnd());
  }
}
