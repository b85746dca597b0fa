import type { Series } from '../../common/series.js';
import type { TimeRange } from '../../common/time.js';

export interface Figures {
  count: number;
  perMinute: number;
  status4xx: number;
  status5xx: number;
  /** Null where the log has no durations. */
  p50Ms: number | null;
  p95Ms: number | null;
}

export interface ComparedFigures extends Figures {
  source: string;
  /** Null with no earlier requests. */
  usual: Figures | null;
  /** The step of the charts with the highest p95. A short slowdown hardly moves the range's own. */
  slowest: { at: number; p95Ms: number } | null;
}

export interface RouteFigures extends ComparedFigures {
  method: string;
  route: string;
  /** The parameters of a log search that finds its lines. Null for the routes that are counted together. */
  search: { source?: string; q: string; pattern: string } | null;
  /** Requests a minute, and p95 in ms. */
  series: Record<'requests' | 'p95Ms', Series>;
}

export interface SourceFigures extends ComparedFigures {
  /** What `usual` is taken from, here and in its routes. */
  usualRange: TimeRange | null;
  /** How to make its log state durations, if it does not. */
  durationAdvice: string | null;
  /** Counts are for a minute. */
  series: Record<'requests' | 'status4xx' | 'status5xx' | 'p50Ms' | 'p95Ms', Series>;
}

export interface RequestReport {
  range: TimeRange;
  /** Each log's totals, the busiest first. */
  sources: SourceFigures[];
  /** Those that are furthest from their usual first, and then the busiest. */
  routes: RouteFigures[];
}
