/** Words that differ, since messages that differ only in a number are one group. */
export const word = (index: number) => [...String(index)].map((digit) => 'ghijklmnop'[Number(digit)]).join('');
