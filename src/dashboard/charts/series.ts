import { mean } from '../../common/numbers.js';
import type { Series } from '../../common/series.js';

export type SeriesValues = Series['values'];

export const formatPercent = (value: number): string => `${Number(value.toFixed(value < 10 ? 1 : 0))}%`;

const compact = new Intl.NumberFormat('en', { notation: 'compact' });
export const formatCompact = (value: number): string => compact.format(value);

export const known = (values: SeriesValues): number[] => values.filter((value) => value !== null);

/** The newest value, unless the series ends in a gap. The last step may not have had its sample yet. */
export function current({ values }: Series): number | undefined {
  return known(values.slice(-2)).at(-1);
}

/** About `length` values, each the mean of its known neighbours. */
export function downsample(series: Series, length: number): Series {
  const size = Math.max(1, Math.round(series.values.length / length));
  const values = Array.from({ length: Math.ceil(series.values.length / size) }, (_, index) => {
    const part = known(series.values.slice(index * size, (index + 1) * size));
    return part.length > 0 ? mean(part) : null;
  });
  return { start: series.start, stepMs: series.stepMs * size, values };
}
