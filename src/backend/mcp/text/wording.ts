import { formatBytes, formatDuration, formatRate, formatTimes } from '../../../common/format.js';
import type { ErrorGroup, Finding, ResourceUsage } from '../../diagnosis/types.js';
import { shortTime, timeAndAge } from './times.js';

// Phrases that several tools share. None holds text from the server.

export function amount(value: number, { unit }: ResourceUsage): string {
  return unit === 'bytes' ? formatBytes(value) : `${Math.round(value)}%`;
}

/** The latest value, with its bytes where they are known. */
export function latestAmount(usage: ResourceUsage): string {
  const { unit, latest, usedBytes, totalBytes } = usage;
  if (unit === 'bytes' || usedBytes === null || !totalBytes) return amount(latest, usage);
  return `${amount(latest, usage)} (${formatBytes(usedBytes)} of ${formatBytes(totalBytes)})`;
}

function withCount(summary: string, count: number, perMinute = count): string {
  if (count === 0) return `${summary}, none in this range`;
  return `${summary}, ${formatTimes(count)}${count >= 10 && count > perMinute ? ` (${formatRate(perMinute)})` : ''}`;
}

export function describeGroup({ summary, count, perMinute }: ErrorGroup): string {
  return withCount(summary, count, perMinute);
}

export function describeTimes({ start, end, count, lastAt }: Finding, now: number): string {
  if (end === start) return `At ${timeAndAge(start, now)}.`;
  if (end !== null) return `From ${shortTime(start, now)} to ${shortTime(end, now)} (${formatDuration(end - start)}).`;
  const isQuiet = count !== undefined && lastAt > start && now - lastAt >= 30_000;
  return `From ${timeAndAge(start, now)}${isQuiet ? `, last at ${timeAndAge(lastAt, now)}` : ''}.`;
}

/** With its count, unless its summary has that already. */
export function describeFinding({ summary, count, perMinute, kind }: Finding): string {
  if (count === undefined || kind === 'restart' || (count === 1 && kind === 'oom-kill')) return summary;
  return withCount(summary, count, perMinute);
}

/** A finding's evidence lines. They come from the server, so they are untrusted. */
export function evidenceOf({ evidence, source, groupId, afterDeploy }: Finding): string[] {
  return [
    ...evidence,
    ...(groupId && source ? [`source: ${source}`] : []),
    ...(afterDeploy ? [`deployed: ${afterDeploy}`] : []),
  ];
}
