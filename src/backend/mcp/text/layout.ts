type Optional = string | false | null | undefined;

export function lines(...parts: Optional[]): string {
  return parts.filter(Boolean).join('\n');
}

export function paragraphs(...parts: Optional[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** In characters. */
export const DIAGNOSIS_BUDGET = 6000;
export const ANSWER_BUDGET = 16_000;

/** Room for a list, leaving enough for the lines around it. */
export const LIST_BUDGET: number = ANSWER_BUDGET - 1500;

/** The leading blocks that fit in `budget`, a line break after each. Blocks stay whole, so no fence is left open. */
export function takeWithin(blocks: string[], budget: number): string[] {
  let used = 0;
  const firstOver = blocks.findIndex((block) => {
    used += block.length + 1;
    return used > budget;
  });
  return firstOver < 0 ? blocks : blocks.slice(0, firstOver);
}
