const BYTE_UNITS = ['B', 'KB', 'MB', 'GB', 'TB'];

/** In steps of 1,024, as `df -h` and `free -h` print them. */
export function formatBytes(bytes: number): string {
  const step = Math.min(Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10), BYTE_UNITS.length - 1);
  const amount = bytes / 1024 ** step;
  return `${Number(amount.toFixed(step > 0 && Math.abs(amount) < 100 ? 1 : 0))} ${BYTE_UNITS[step]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 120) return `${minutes} min`;
  const hours = Math.round(minutes / 60);
  return hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
}

export function formatAgo(time: number, now: number = Date.now()): string {
  return now - time < 1000 ? 'just now' : `${formatDuration(now - time)} ago`;
}

/** Without `toLocaleString`, whose locale data costs the daemon megabytes. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string, nouns: string = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}

export function formatTimes(count: number): string {
  return count === 1 ? 'once' : `${formatCount(count)} times`;
}

export function formatRate(perMinute: number): string {
  if (perMinute >= 0.95) return `${formatCount(perMinute)}/min`;
  return perMinute * 60 >= 0.95 ? `${formatCount(perMinute * 60)}/h` : 'under 1/h';
}

/** Text that is safe to print: control characters other than tab and newline cannot steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, '\ufffd');
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}
