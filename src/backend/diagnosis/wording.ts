import { formatBytes, formatCount, formatDuration } from '../../common/format.js';
import { isPersistent, signOf } from './group-signs.js';
import type { ErrorGroup, ResourceUsage } from './types.js';

// Phrases that findings and tools share. None holds a clock time or text from the server.

const SCOPE_NAMES: Record<string, string> = { host: 'Host', container: 'Container', jvm: 'JVM' };

export function resourceName({ resource, of }: ResourceUsage): string {
  return resource === 'disk' ? 'Disk' : `${SCOPE_NAMES[of]} ${resource === 'cpu' ? 'CPU' : 'memory'}`;
}

export function amount(value: number, { unit }: ResourceUsage): string {
  return unit === 'bytes' ? formatBytes(value) : `${Math.round(value)}%`;
}

/** The latest value, with its bytes where they are known. */
export function latestAmount(usage: ResourceUsage): string {
  const { unit, latest, usedBytes, totalBytes } = usage;
  if (unit === 'bytes' || usedBytes === null || !totalBytes) return amount(latest, usage);
  return `${amount(latest, usage)} (${formatBytes(usedBytes)} of ${formatBytes(totalBytes)})`;
}

export function describeGrowth(usage: ResourceUsage): string | undefined {
  if (!usage.growth) return undefined;
  const { from, to, since, until, fullInMs } = usage.growth;
  const climb = `grew steadily from ${amount(from, usage)} to ${amount(to, usage)} in ${formatDuration(until - since)}`;
  return fullInMs && fullInMs >= 1000 ? `${climb}, full in about ${formatDuration(fullInMs)} at this rate` : climb;
}

export function rate(perMinute: number): string {
  if (perMinute >= 0.95) return `${formatCount(perMinute)}/min`;
  const perHour = perMinute * 60;
  return perHour >= 0.95 ? `${formatCount(perHour)}/h` : 'under 1/h';
}

export function times(count: number): string {
  return count === 1 ? 'once' : `${formatCount(count)} times`;
}

export function describeTrend(group: ErrorGroup): string {
  const { level, trend, count, perMinute, baselinePerMinute } = group;
  const sign = signOf(group);
  const noun = `${level === 'ERROR' ? 'error' : 'warning'}${sign ? ` about ${sign.about}` : ''}`;
  const volume = count >= 10 && count > perMinute ? `${times(count)} (${rate(perMinute)})` : times(count);
  switch (trend) {
    case 'new':
      return `New ${noun}, ${volume}`;
    case 'returned':
      return `Old ${noun} back after a day or more, ${volume}`;
    case 'spiking':
      return `Known ${noun} spiking to ${rate(perMinute)} from its usual ${rate(baselinePerMinute ?? 0)}, ${times(count)}`;
    case 'steady':
      return `${isPersistent(group) ? 'Persistent' : 'Background'} ${noun}, ${volume}${baselinePerMinute ? `, usually ${rate(baselinePerMinute)}` : ''}`;
    case 'unrated':
      return `${noun.replace(/^./, (letter) => letter.toUpperCase())}, ${volume}, with no baseline yet`;
  }
}

/** Untrusted. The root cause comes first, since it is what the reader is looking for. */
export function groupEvidence({
  title,
  rootCause,
  appFrame,
}: Pick<ErrorGroup, 'title' | 'rootCause' | 'appFrame'>): string[] {
  const where = appFrame ? [`at ${appFrame}`] : [];
  if (!rootCause) return [title, ...where];
  return [rootCause, ...where, ...(rootCause.includes(title) ? [] : [`logged as: ${title}`])];
}
