const clock = new Intl.DateTimeFormat('en', { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const preciseClock = new Intl.DateTimeFormat('en', { timeStyle: 'medium', hourCycle: 'h23' });
const day = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric' });

export const formatDay = (time: number): string => day.format(time);

export const formatClock = (time: number, seconds: boolean): string => (seconds ? preciseClock : clock).format(time);

/** In the browser's zone, with the day unless it is today. */
export function formatTime(time: number, seconds: boolean = true): string {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return `${today ? '' : `${formatDay(time)}, `}${formatClock(time, seconds)}`;
}

/** The end has its day only if that is another. */
export function formatSpan(start: number, end: number): string {
  return `${formatTime(start)} to ${formatDay(start) === formatDay(end) ? '' : `${formatDay(end)}, `}${formatClock(end, true)}`;
}

/** One of the backend's own sentences, whose times are in UTC. */
export function inLocalTime(text: string): string {
  return text.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, (time) => formatTime(Date.parse(time)));
}

export function zoneName(): string {
  const parts = new Intl.DateTimeFormat('en', { timeZoneName: 'short' }).formatToParts();
  return parts.find(({ type }) => type === 'timeZoneName')?.value ?? '';
}
