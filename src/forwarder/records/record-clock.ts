import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Timestamp } from '../../log-text/time.js';
import { type DateOrder, isRealDate, type WrittenDate, type WrittenMinute } from '../../log-text/time-shapes.js';
import { fixedZone, formatOffset, isTimezone, type Zone, zoneOf } from '../../log-text/timezone.js';
import type { RecordState } from './checkpoint.js';
import { datesGuessed, type ReadWarning, zoneLearned } from './notices.js';

/** Every zone is a whole number of these from UTC. */
const ZONE_STEP_MS = 15 * MINUTE_MS;
const CLOCK_SLACK_MS = MINUTE_MS;
const MIN_OBSERVATIONS = 3;

/** A date with no year is the latest such day that is not in the future, give or take a zone. */
function midnightOf({ year, month, day }: WrittenDate, now: number): number {
  if (year !== undefined) return Date.UTC(year, month - 1, day);
  let latest = new Date(now).getUTCFullYear() + 1;
  while (Date.UTC(latest, month - 1, day) > now + 2 * DAY_MS || !isRealDate({ year: latest, month, day })) latest--;
  return Date.UTC(latest, month - 1, day);
}

/** The minutes east of UTC at which a wall-clock time is `now`, if some zone has them. */
function zoneBetween(wall: number, now: number, dated: boolean): number | undefined {
  const ahead = dated ? wall - now : ((wall - now + 59 * HOUR_MS) % DAY_MS) - 11 * HOUR_MS;
  const offset = Math.round(ahead / ZONE_STEP_MS) * ZONE_STEP_MS;
  const exists =
    offset >= -12 * HOUR_MS && offset <= 14 * HOUR_MS && (offset % HOUR_MS === 0 || Math.abs(offset) > 2 * HOUR_MS);
  return exists && Math.abs(ahead - offset) <= CLOCK_SLACK_MS ? offset / MINUTE_MS : undefined;
}

/** Completes one stream's times with what they leave out: the zone, the year, the day or the order of day and month. */
export class RecordClock {
  zone: number | undefined;
  dateOrder: DateOrder | undefined;
  readonly #timezone: string | undefined;
  readonly #notify: (notice: ReadWarning) => void;
  #now = 0;
  #fresh = false;
  #candidate = { zone: 0, count: 0, at: 0 };
  #minute: WrittenMinute | undefined;
  #minuteWall = 0;
  #minuteEpoch = 0;

  constructor(timezone: string | undefined, state: RecordState, notify: (notice: ReadWarning) => void) {
    this.#timezone = timezone;
    this.#notify = notify;
    this.zone = state.zone;
    this.dateOrder = state.dateOrder;
  }

  /** Before each chunk. `fresh` says that its lines were written just now. */
  set(now: number, fresh: boolean): void {
    this.#now = now;
    this.#fresh = fresh;
    this.#minute = undefined;
  }

  timeOf(stamp: Timestamp | undefined, receivedAt: number | undefined): number {
    if (!stamp) return receivedAt ?? this.#now;
    const { minute, ms } = stamp;
    if (!minute) return ms;
    if (minute !== this.#minute) this.#resolve(minute, receivedAt ?? this.#now);
    if (minute.offset === undefined && minute.region === undefined && this.#timezone === undefined) {
      const wall = this.#minuteWall + ms;
      const now = receivedAt ?? (this.#fresh ? this.#now : undefined);
      const zone = now === undefined ? undefined : zoneBetween(wall, now, minute.dates.length > 0);
      if (now !== undefined) this.#observeZone(zone, this.#minuteEpoch + ms - now, receivedAt !== undefined);
      if (this.#minute === undefined) this.#resolve(minute, receivedAt ?? this.#now);
    }
    return this.#minuteEpoch + ms;
  }

  /** A burst of old lines can look like a zone to the west, so it counts once. No honest line comes from the future. */
  #observeZone(zone: number | undefined, aheadMs: number, certain: boolean): void {
    const candidate = this.#candidate;
    if (zone === undefined || Math.abs(aheadMs) <= CLOCK_SLACK_MS) {
      candidate.count = 0;
      return;
    }
    if (zone !== candidate.zone) candidate.count = 0;
    if (aheadMs > 0 || candidate.at !== this.#now) candidate.count++;
    candidate.zone = zone;
    candidate.at = this.#now;
    if (!certain && candidate.count < MIN_OBSERVATIONS) return;
    this.zone = zone;
    this.#minute = undefined;
    this.#notify(zoneLearned(formatOffset(zone)));
  }

  #zoneOf({ offset, region, likelyOffset }: WrittenMinute): Zone {
    if (offset !== undefined) return fixedZone(offset);
    const name = region !== undefined && isTimezone(region) ? region : this.#timezone;
    // A host that keeps local time knows better than an abbreviation does.
    const guess = this.zone ?? (zoneOf()(this.#now) === this.#now ? likelyOffset : undefined);
    return name === undefined && guess !== undefined ? fixedZone(guess) : zoneOf(name);
  }

  #chooseDate(dates: WrittenDate[], now: number): WrittenDate | undefined {
    const [first, second] = dates;
    if (!first) return undefined;
    const evident = second ? dates.find((date) => Math.abs(midnightOf(date, now) - now) < 2 * DAY_MS) : first;
    const differ = dates.some((date) => midnightOf(date, now) !== midnightOf(first, now));
    if (evident && (differ || !second)) this.dateOrder = evident.order;
    const known = evident ?? dates.find(({ order }) => order === this.dateOrder);
    const date = known ?? dates.find((each) => midnightOf(each, now) < now) ?? first;
    if (!known && differ) this.#notify(datesGuessed(date.order));
    return date;
  }

  #resolve(minute: WrittenMinute, now: number): void {
    const zone = this.#zoneOf(minute);
    const date = this.#chooseDate(minute.dates, now);
    let wall = (date ? midnightOf(date, now) : floorTo(now, DAY_MS) + DAY_MS) + minute.minuteOfDay * MINUTE_MS;
    // A time of day alone is the latest such moment that is not in the future.
    while (!date && zone(wall) > now + 10 * MINUTE_MS) wall -= DAY_MS;
    this.#minute = minute;
    this.#minuteWall = wall;
    this.#minuteEpoch = zone(wall);
  }
}
