import { DAY_MS, MINUTE_MS } from '../common/time.js';

/** Turns a wall-clock time, given as if it were UTC, into epoch milliseconds. */
export type Zone = (wallMs: number) => number;

/** Minutes east of UTC for `+09:00`, `-0500`, `+09`, `UTC+9`, `UTC` or `Z`. */
export function parseOffset(text: string): number | undefined {
  if (/^(?:z|utc|gmt)$/i.test(text)) return 0;
  const [, sign, hours, minutes = 0] = /^(?:utc|gmt)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?$/i.exec(text) ?? [];
  return sign ? (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) : undefined;
}

export function formatOffset(minutes: number): string {
  return `${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * MINUTE_MS).toISOString().slice(11, 16)}`;
}

export function fixedZone(minutesEast: number): Zone {
  return (wallMs) => wallMs - minutesEast * MINUTE_MS;
}

/** An hour that the clocks repeat or skip is read with the offset from before the change. */
function changingZone(offsetAt: (epochMs: number) => number): Zone {
  return (wallMs) => {
    const before = offsetAt(wallMs - DAY_MS);
    if (offsetAt(wallMs - before) === before) return wallMs - before;
    const after = offsetAt(wallMs + DAY_MS);
    return wallMs - (offsetAt(wallMs - after) === after ? after : before);
  };
}

function namedZone(timeZone: string): Zone {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return changingZone((epochMs) => (parseOffset(format.format(epochMs).split(' ').at(-1) ?? '') ?? 0) * MINUTE_MS);
}

const hostZone: Zone = changingZone((epochMs) => -new Date(epochMs).getTimezoneOffset() * MINUTE_MS);
const zones = new Map<string, Zone>();

/** The zone with an IANA name or an offset, or else the host's. */
export function zoneOf(name?: string): Zone {
  if (name === undefined) return hostZone;
  const offset = parseOffset(name);
  const zone = zones.get(name) ?? (offset === undefined ? namedZone(name) : fixedZone(offset));
  zones.set(name, zone);
  return zone;
}

export function isTimezone(text: string): boolean {
  try {
    zoneOf(text);
    return true;
  } catch {
    return false;
  }
}
