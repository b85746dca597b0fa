export async function millisecondsOf(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

export const median = (values) => percentile(values, 0.5);

/** To a tenth, for printing. */
export const rounded = (value) => Number(value?.toFixed(1));
