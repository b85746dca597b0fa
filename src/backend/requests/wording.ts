import { formatDuration } from '../../common/format.js';

/** With the digits that tell two latencies apart, which `formatDuration` rounds away. */
export function formatLatency(ms: number): string {
  if (ms < 999.5) return `${ms < 10 ? Number(ms.toFixed(1)) : Math.round(ms)} ms`;
  return ms < 100_000 ? `${Number((ms / 1000).toFixed(1))} s` : formatDuration(ms);
}

/** A few failures never read as 0%. */
export function formatShare(part: number, whole: number): string {
  const percent = part > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.1 ? '<0.1%' : `${Number(percent.toFixed(percent < 10 ? 1 : 0))}%`;
}

export function routeLabel({ method, route }: { method: string; route: string }): string {
  return `${method} ${route}`.trim();
}

/** Only plain characters, since the id goes into a suggested call outside any fence. */
const REQUEST_ID =
  /(?:\b(?:x[-_])?(?:req(?:uest)?|trace|correlation)[-_. ]?id\\?"?[=:] ?\\?"?|"req":\{"id":"|\[(?:[\w.-]+,)?(?=[\da-f-]{32}))((?=[\w-]*\d)[\w-]{6,64})(?![\w-])/i;

export function findRequestId(record: string): string | undefined {
  return REQUEST_ID.exec(record.slice(0, 4000))?.[1];
}
