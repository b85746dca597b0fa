import { expect, test } from 'vitest';
import { GB, MINUTE, SECOND } from '../../support/quantities.js';
import { word } from '../../support/words.js';
import {
  type Actor,
  arrivals,
  END,
  error,
  info,
  NEW_ERROR,
  OLD_ERROR,
  REFUSED,
  REQUEST,
  seededRandom,
  startWorld,
  toEvent,
  warn,
} from '../diagnosis/stage.js';

const STEP = 20 * SECOND;
const MINUTES = 75;
const START = END - MINUTES * MINUTE;
const SEEDS = Array.from(
  { length: Number(process.env.HISTORIES ?? 3) },
  (_, index) => index + Number(process.env.FIRST_SEED ?? 1),
);

/** Random troubles at random times, some overlapping, as what the forwarder collects in each step. */
function makeHistory(seed: number) {
  const random = seededRandom(seed);
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)];
  const kinds = [
    'gap',
    'down',
    'blips',
    'cpu',
    'disk',
    'leak',
    'new',
    'spike',
    'fatal',
    'warning',
    'loop',
    'stop',
    'slow',
    'no probe',
    'one-off',
  ];
  const troubles = Array.from({ length: 7 }, (_, index) => {
    const from = START + (2 + random() * (MINUTES - 4)) * MINUTE;
    return {
      kind: pick(kinds),
      from,
      until: from + pick([0.7, 2, 6, 25]) * MINUTE,
      rate: pick([0.7, 4, 40]),
      line: error(`Step ${word(index)} broke`),
    };
  });
  const steps = [];
  for (let ts = START; ts <= END; ts += STEP) {
    const active = troubles.filter(({ from, until }) => ts >= from && ts < until);
    const on = (kind: string) => active.find((trouble) => trouble.kind === kind);
    const begins = (kind: string) => ts - (on(kind)?.from ?? 0) < STEP;
    if (on('gap') && ts < END) continue;
    const rates = [
      [REQUEST, on('stop') ? 0 : 6],
      [OLD_ERROR, 1 + 10 * (on('spike')?.rate ?? 0)],
      [NEW_ERROR, on('new')?.rate ?? 0],
      [error('Write failed: No space left on device'), on('fatal')?.rate ?? 0],
      [warn('Queue is long'), on('warning')?.rate ?? 0],
    ] as const;
    const events = rates.flatMap(([line, rate]) =>
      arrivals(rate, STEP / MINUTE, random).map((before) => toEvent(line, ts - before)),
    );
    if (begins('one-off')) events.push(toEvent(on('one-off').line, ts));
    if (on('loop')) events.push(toEvent({ ...info('Started Shop in 3 seconds'), source: 'shop.log' }, ts));
    if (begins('stop')) events.push(toEvent({ ...info('database system is shut down'), source: 'db.log' }, ts));
    if (troubles.some(({ kind, until }) => kind === 'stop' && ts >= until && ts - until < STEP)) {
      events.push(toEvent({ ...info('database system is ready to accept connections'), source: 'db.log' }, ts));
    }
    const memory = 50 + (on('leak') ? (2 * (ts - on('leak').from)) / MINUTE : 0);
    const disks = [{ mount: '/', usedBytes: on('disk') ? 88 + 12 * random() : 50, totalBytes: 100 }];
    const fails = on('down') || (on('blips') && random() < 0.3);
    steps.push({
      ...{ ts, events: events.sort((a, b) => a.ts - b.ts) },
      sample: {
        scope: 'host',
        cpuUsage: on('cpu') ? 0.76 + random() / 5 : 0.2,
        memoryUsed: (memory * GB) / 100,
        memoryMax: GB,
        disks,
      },
      check:
        on('no probe') && ts < END
          ? undefined
          : { ts, intervalMs: STEP, ...(fails && REFUSED), ...(on('slow') && { latencyMs: 2000 }) },
    });
  }
  return steps;
}

type Step = ReturnType<typeof makeHistory>[number];

async function sendSamples(server: Actor, { ts, sample, check }: Step) {
  await server.metrics(ts, sample);
  if (check) await server.health(check);
}

const factsOf = async (server: Actor) =>
  (await server.incidents())
    .map(
      ({ kind, subject, severity, start, end, count }) =>
        `${new Date(start).toISOString().slice(11)} +${end === null ? 'open' : (end - start) / 1000} ${kind} ${subject} ${severity} ${count}`,
    )
    .sort();

test.each(SEEDS)(
  'history %i gives the same incidents live and as a backlog, and no unseen range is healthy',
  async (seed) => {
    const steps = makeHistory(seed);
    const { clock, add, round } = await startWorld(START);
    const [live, whole, pieces] = [await add('live'), await add('whole'), await add('pieces')];
    for (const step of steps) {
      for (; clock.now + STEP < step.ts; await round()) clock.now += STEP;
      clock.now = step.ts;
      await live.heartbeat();
      await live.logs(step.events);
      await sendSamples(live, step);
      await round();
    }

    for (const server of [whole, pieces]) await server.heartbeat();
    await whole.logs(steps.flatMap(({ events }) => events));
    for (const step of steps) await sendSamples(whole, step);
    // As a forwarder replays: the present first, and each lane at its own pace, with rounds in between.
    await sendSamples(pieces, steps.at(-1));
    for (let index = 0; index < steps.length; index += 40) {
      const piece = steps.slice(index, index + 40);
      await pieces.logs(piece.flatMap(({ events }) => events));
      await round();
      for (const step of piece.filter(({ ts }) => ts < END)) await sendSamples(pieces, step);
      await round();
    }

    const expected = await factsOf(live);
    expect(await factsOf(whole)).toEqual(expected);
    expect(await factsOf(pieces)).toEqual(expected);

    const random = seededRandom(seed);
    for (const [index, { ts }] of steps.entries()) {
      const gapUntil = steps[index + 1]?.ts ?? ts;
      if (gapUntil - ts <= MINUTE) continue;
      for (const server of [live, whole]) {
        const within = ts + Math.ceil(random() * (gapUntil - ts - 2));
        const range = {
          since: within - Math.round(random() * 20 * MINUTE),
          until: within + Math.round(random() * 20 * MINUTE),
        };
        expect((await server.diagnosis(range)).verdict).not.toBe('healthy');
      }
    }
  },
);
