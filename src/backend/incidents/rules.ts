import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.js';

/**
 * Every kind of incident, with the sentence that says why it fires and the constants of its detector.
 * docs/diagnosis.md shows this table. Figures called thresholds are defaults that a server can change.
 */
export const RULES = {
  silent: {
    when: 'Nothing came from the forwarder for 60 s (a threshold), and no backlog has filled the gap.',
    /** A sender that reports this seldom, but regularly, is not silent in between. */
    slowestSenderMs: 15 * MINUTE_MS,
  },
  unreadable: { when: 'The forwarder cannot read a log source.' },
  undelivered: {
    when: 'The forwarder is heard, but its logs do not arrive or are 8 MB behind. It alerts after 20 s.',
    alertAfterMs: 20_000,
  },
  loss: {
    when: 'The forwarder counted lost data, or the backend was restored from an older backup.',
    quietMs: 4 * MINUTE_MS,
  },
  'probe-stale': {
    when: 'A probe has not reported for 60 s, or three of its intervals.',
    minMs: MINUTE_MS,
    /** After this, the probe is taken to be removed. */
    forgetAfterMs: HOUR_MS,
  },
  stopped: {
    when: 'A service shut down and is not back: after 15 s for a database, 45 s for a container or unit, otherwise 2 min.',
    graceMs: { database: 15_000, supervised: 45_000, app: 2 * MINUTE_MS },
    /** An outage this short after a clean shutdown was a deploy. */
    restartMs: 3 * MINUTE_MS,
    /** What ran for less than this before it exited is a job, not a service. */
    jobMs: 10 * MINUTE_MS,
    /** Other than a database, a service that stays away this long is taken to be retired. */
    retiredMs: DAY_MS,
  },
  'oom-kill': { when: 'The kernel, Docker or systemd killed a process for lack of memory.', quietMs: 3 * MINUTE_MS },
  restart: {
    when: 'A service crashed, or started 3 times in 10 min with no shutdown in between, which is a crash loop.',
    loopStarts: 3,
    loopMs: 10 * MINUTE_MS,
    /** The workers of one service announce their start within this. */
    oneStartMs: 2000,
    quietMs: 3 * MINUTE_MS,
  },
  unhealthy: { when: "A container fails Docker's health check." },
  deploy: { when: 'A service started with another version or image. It is only noted.', blameMs: 10 * MINUTE_MS },
  action: {
    when: 'An approved action started, stopped or restarted a container. It is only noted.',
    /** What fails this soon after an approved stop or restart follows from it, and has this long to recover. */
    effectsMs: 2 * MINUTE_MS,
  },
  down: { when: 'A probe failed 3 checks in a row (a threshold), outside its `startPeriod`.' },
  starting: { when: 'A probe has not passed yet, within its `startPeriod`. It never alerts.' },
  flapping: {
    when: 'A probe failed briefly 5 times in 30 min.',
    failures: 5,
    withinMs: 30 * MINUTE_MS,
    quietMs: 10 * MINUTE_MS,
  },
  latency: { when: 'Three checks in a row took 500 ms or more, and 5 times the usual.', slowMs: 500, factor: 5 },
  certificate: { when: "An HTTPS probe's certificate expires within 14 days.", aheadMs: 14 * DAY_MS },
  errors: {
    when: 'An error is new, is back after a day, is at 5 times its usual rate plus 10, or says that something ran out.',
    spikeFactor: 5,
    spikeMargin: 10,
    /** The short one catches a flood, and the long one a trickle. */
    windowsMs: [5 * MINUTE_MS, HOUR_MS],
    baselineMs: 7 * DAY_MS,
    /** An error first seen this soon after watching began may always have been there. */
    learningMs: 10 * MINUTE_MS,
    awayMs: DAY_MS,
    relapseMs: 6 * HOUR_MS,
    returnCount: 3,
    /** Fewer than this in one go is a one-off. */
    oneOffCount: 10,
    /** A proxy's errors that last less than this are a restart behind it. */
    blipMs: 15_000,
    /** It ends after a quiet of three times its longest pause, within these bounds. */
    quietMs: { busy: MINUTE_MS, rare: 4 * MINUTE_MS, most: HOUR_MS },
  },
  warnings: { when: 'The same, for a warning. It never alerts, and counts only if it says that something ran out.' },
  'failing-requests': {
    when: "For 15 s, 10% of a route's requests answered 5xx (5 or more), or 5% of a log's (10 or more), even if they always did.",
    route: { minShare: 0.1, minCount: 5 },
    whole: { minShare: 0.05, minCount: 10 },
  },
  'slow-requests': {
    when: "For 15 s, 15% of a route's requests, or half of a log's, took over 3 times the usual median, twice the usual p95, and 250 ms more than that p95 (5 or more).",
    minShare: 0.15,
    minCount: 5,
    marginMs: 250,
    /** Earlier requests that it takes to know what is usual. */
    minUsual: 15,
  },
  'refused-requests': {
    when: "For 15 s, half of a route's requests answered 4xx (10 or more), under 20% did before, and its successes halved.",
    minShare: 0.5,
    minCount: 10,
    usualShare: 0.2,
  },
  'traffic-stopped': {
    when: 'After 3 min or more of steady traffic, 100 requests are overdue and 40 s have passed. It is noted from halfway. Health checks are no traffic.',
    minMinutes: 3,
    minPerMinute: 12,
    missed: 100,
    minQuietMs: 40_000,
    /** After this, the source is taken to be retired. */
    retiredMs: DAY_MS,
  },
  'slow-statements': {
    when: 'For 15 s, a statement took 250 ms or more 5 times as often as usual, plus 5, or is slower by the rule for requests.',
    slowMs: 250,
    factor: 5,
    minCount: 5,
    learningMs: 2 * MINUTE_MS,
  },
  'lock-waits': {
    when: 'A statement waited 20 s for a lock, or for 10 s statements waited 5 times as often as usual, plus 3.',
    lastingMs: 20_000,
    factor: 5,
    minCount: 3,
    /** A wait whose end is never logged is taken to be over after this. */
    longestMs: HOUR_MS,
  },
  cpu: { when: 'CPU was above 80% for 3 samples in a row (thresholds).', briefMs: 5 * MINUTE_MS },
  memory: {
    when: 'Memory was above 80% for 3 samples in a row (thresholds), or a container above 90% of its limit. Critical from 97%.',
    fullPercent: 97,
    containerPercent: 90,
  },
  disk: { when: 'A disk is above 90% (a threshold). Critical from 99%.', fullPercent: 99 },
  growth: {
    when: 'Steady growth will fill memory within 2 hours, or a disk within 12.',
    soonMs: { memory: 2 * HOUR_MS, disk: 12 * HOUR_MS },
    historyMs: 2 * HOUR_MS,
    stepMs: 2 * MINUTE_MS,
  },
  'quiet-log': {
    when: 'The logs had 5 lines in each of 15 minutes, and then none for 10. It never alerts.',
    busyMinutes: 15,
    busyLines: 5,
    quietMs: 10 * MINUTE_MS,
  },
  surge: { when: 'A minute had 5 times the usual number of ordinary lines, plus 200. It is only noted.', margin: 200 },
  rule: { when: 'A rule of your own fired: its text appeared often enough, or has not appeared for too long.' },
} as const;

export type IncidentKind = keyof typeof RULES;
