import { printable } from '../common/format.js';

// Output may quote a log, a path or a backend, so control characters are replaced before they reach the terminal.

export function printLine(text: string): void {
  console.log(printable(text));
}

/** For notes and errors, which must stay out of piped output. */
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
