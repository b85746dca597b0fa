// How long a request took. A number whose unit is not stated, or fixed by its program, gives no duration.

const MS_PER_UNIT: Record<string, number> = { n: 1e-6, u: 1e-3, µ: 1e-3, μ: 1e-3, m: 1, s: 1000 };
const UNIT = '[nuµμm]s(?:ecs?)?|(?:nano|micro|milli)s(?:econds?)?|s(?:ec(?:ond)?s?)?';
/** `12ms`, `0.5 s`, `1,204 ms`, or Go's `1m2.5s`. */
const WITH_UNIT = new RegExp(
  String.raw`(?<![\w./])(?:(\d{1,3})h)?(?:(\d\d?)m)?(\d{1,3}(?:,\d{3}){1,3}|\d{1,15})(\.\d{1,15})? ?(${UNIT})(?![\w/-])`,
);
/** More is a time of day under a misleading key. */
const LONGEST_MS = 86_400_000;

export function scaled(value: unknown, msPerUnit: number): number | undefined {
  const ms = (typeof value === 'number' ? value : typeof value === 'string' && value ? Number(value) : -1) * msPerUnit;
  return ms >= 0 && ms < LONGEST_MS ? ms : undefined;
}

export function msPerUnit(unit: string): number {
  return MS_PER_UNIT[unit.startsWith('micro') ? 'u' : unit.charAt(0)] as number;
}

/** The first number in `text` that has a unit of time. */
export function statedDuration(text: string): number | undefined {
  const match = WITH_UNIT.exec(text);
  if (!match) return undefined;
  const [, hours = 0, minutes = 0, whole = '', fraction = '', unit = ''] = match;
  const ms = Number(whole.replaceAll(',', '') + fraction) * msPerUnit(unit);
  return scaled((Number(hours) * 60 + Number(minutes)) * 60_000 + ms, 1);
}

const DURATION_NAME =
  'duration|latency|elapsed|took|taken|(?:response|request|resp|req|process(?:ing)?|total|elapsed|exec(?:ution)?)?[_.-]?time(?:[_-]?taken)?|dur|rt|service';
const DURATION_KEY = new RegExp(
  `^(?:(?:http|request|response|req|total)[_.-]?)?(?:${DURATION_NAME})(?:[_.-]?(?:in[_-]?)?(${UNIT})|_human)?$|^(ms)$`,
  'i',
);
/** nginx's variable and its usual short names; pino-http, Fastify and express-winston; Serilog; ECS. */
const KNOWN_KEYS = new Map([
  ['request_time', 1000],
  ['reqtime', 1000],
  ['responseTime', 1],
  ['Elapsed', 1],
  ['event.duration', 1e-6],
]);

/** For a key that names a request's duration: its milliseconds per unit, or 0 if only the value can tell. */
export function unitOfKey(key: string): number | undefined {
  const match = DURATION_KEY.exec(key);
  const unit = match?.[1] ?? match?.[2];
  return KNOWN_KEYS.get(key) ?? (unit ? msPerUnit(unit.toLowerCase()) : match ? 0 : undefined);
}

const PAIR = /(?<![\w.-])([A-Za-z][\w.-]{0,30})[=:] ?"?(\d[\d.]*)(?![\d.]| ?[a-zµμ]{1,7}\b(?![=:]))/g;
/** nginx, gunicorn, Puma and Actix write seconds with three decimals or more. A whole number may be in any unit. */
const SECONDS = /(?:^| |\brt=)"?(\d{1,5}\.\d{3,6})"?(?= |$)/;

/** What follows the status in a line of text. */
export function trailingDuration(rest: string, bareIsSeconds: boolean): number | undefined {
  if (rest === '') return undefined;
  if (rest.includes('=') || rest.includes(':')) {
    for (const [, key, value] of rest.matchAll(PAIR)) {
      const unit = unitOfKey(key as string);
      if (unit) return scaled(value, unit);
    }
  }
  return statedDuration(rest) ?? (bareIsSeconds ? scaled(SECONDS.exec(rest)?.[1], 1000) : undefined);
}
