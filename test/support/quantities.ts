export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const NOON = Date.UTC(2027, 0, 2, 12);

export const MB = 2 ** 20;
export const GB = 2 ** 30;
