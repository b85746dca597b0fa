import type { Frame } from './frames.js';

const BOX_TOP = /^( *)[╭┌]\S* Traceback \(most recent call last\) /;
const BOXED_FRAME = /^(.+):(\d+) ?in ?(\S+)$/;
const MAX_FRAME_LENGTH = 600;

/** Rewrites the tracebacks that Rich and structlog draw in boxes as Python prints them. Long paths wrap in a box. */
export function withoutBoxes(lines: string[]): string[] {
  const plain: string[] = [];
  let indent = 0;
  let heading = '';
  const endHeading = (): void => {
    const [, file, line, name] = BOXED_FRAME.exec(heading.slice(-MAX_FRAME_LENGTH)) ?? [];
    if (file) plain.push(`  File "${file}", line ${line}, in ${name}`);
    heading = '';
  };
  for (const whole of lines) {
    const top = BOX_TOP.exec(whole);
    indent = top?.[1]?.length ?? indent;
    const line = whole.slice(indent).trimEnd();
    const inside = line.startsWith('│ ') ? line.slice(2, -2) : undefined;
    if (inside && /^[^\s❱╭│╰]/.test(inside)) {
      heading += inside.trimEnd();
      if (inside.endsWith(' ') && BOXED_FRAME.test(heading.slice(-MAX_FRAME_LENGTH))) endHeading();
      continue;
    }
    endHeading();
    if (top) plain.push('Traceback (most recent call last):');
    else if (inside === undefined) plain.push(line);
    else if (inside.startsWith('❱')) plain.push(`    ${inside.replace(/^❱[ \d│]*/, '')}`);
  }
  return plain;
}

const LINK = /^[\s|]*(?:(During handling of the above exception)|The above exception was the direct cause)/;

/**
 * Where the part of a chain that counts begins. "During handling of the above exception" follows an exception that
 * was dealt with, such as a cache's KeyError, so the failure after it decides. But a handler that only raises its own
 * exception for one from deeper down is a wrapper, as with `raise … from`, and `wrapperLine` is its last frame.
 */
export function findFailure(lines: string[], frames: (Frame | undefined)[]): { start: number; wrapperLine?: number } {
  const tracebacks = [{ start: 0, isHandled: false, frameLines: [] as number[] }];
  lines.forEach((line, index) => {
    const link = frames[index] ? undefined : LINK.exec(line);
    if (link) tracebacks.push({ start: index, isHandled: link[1] !== undefined, frameLines: [] });
    else if (frames[index]) tracebacks.at(-1)?.frameLines.push(index);
  });
  let wrapperLine: number | undefined;
  for (const [index, { start, isHandled, frameLines }] of [...tracebacks.entries()].reverse()) {
    const raisedAt = frameLines.at(-1);
    if (!isHandled || raisedAt === undefined) continue;
    const [caughtAt = 0, deeper] = tracebacks[index - 1]?.frameLines ?? [];
    const [raiser, catcher] = [frames[raisedAt], frames[caughtAt]];
    const isSameFunction = raiser?.file === catcher?.file && raiser?.name === catcher?.name;
    const wraps = deeper !== undefined && isSameFunction && /^[\s|]*raise\b/.test(lines[raisedAt + 1] ?? '');
    if (!wraps) return { start, wrapperLine };
    wrapperLine ??= raisedAt;
  }
  return { start: 0, wrapperLine };
}
