import { expect, test } from 'vitest';
import { MINUTE } from '../../support/quantities.js';
import { word } from '../../support/words.js';
import {
  arrivals,
  END,
  error,
  exception,
  info,
  type Line,
  REQUEST,
  seededRandom,
  startWorld,
  toEvent,
} from '../diagnosis/stage.js';

const FAULTS = [
  'throws',
  'throws without a trace',
  'stops',
  'runs out of memory',
  'logs a known error far more often',
  'times out itself',
];

/** Services that call one another, a third of which always have rare errors. One breaks, and those that call it complain. */
test.each(FAULTS)('among 27 services, one that %s is listed first', async (fault) => {
  const random = seededRandom(FAULTS.indexOf(fault) + 11);
  const { add, round, fleet } = await startWorld(END);
  const names = Array.from({ length: 27 }, (_, index) => `${word(index)}-service`);
  const broken = 9 + Math.floor(random() * 18);
  const callers = [broken - 3, broken - 6, broken - 9];
  const known = error('Could not price the basket');
  const own: Record<string, Line> = {
    throws: exception(
      'Request failed',
      'java.lang.NullPointerException: seat is null',
      'com.shop.Seats.find(Seats.java:3)',
    ),
    'throws without a trace': error('Seat map is inconsistent'),
    'runs out of memory': error('java.lang.OutOfMemoryError: Java heap space'),
    'logs a known error far more often': known,
    'times out itself': error('Query to the seat store timed out'),
  };

  for (const [index, name] of names.entries()) {
    const during = (line: Line, rate: number, minutes: number, untilAgo = 0) =>
      arrivals(rate, minutes - untilAgo, random).map((before) => toEvent(line, END - untilAgo * MINUTE - before));
    const events = [
      ...during(REQUEST, 2, 40, index === broken && fault === 'stops' ? 4 : 0),
      ...during(known, 0.5, 40, 4),
    ];
    for (let rare = 0; index % 3 === 1 && rare < 6; rare++)
      events.push(...during(error(`Step ${word(rare)} broke`), 0.04, 40));
    if (index === broken) {
      events.push(
        ...(own[fault] ? during(own[fault], 20, 4) : [toEvent(info('Commencing graceful shutdown'), END - 4 * MINUTE)]),
      );
    }
    if (callers.includes(index)) {
      const answer = fault === 'stops' ? 'Connection refused' : '500 Internal Server Error';
      const cause = `org.springframework.web.client.RestClientException: ${answer} on POST request for "http://${names[index + 3]}:8080/api"`;
      events.push(...during(exception('Call failed', cause, 'com.shop.Client.call(Client.java:3)'), 40, 4));
    }
    await (await add(name)).logs(events.sort((a, b) => a.ts - b.ts));
  }
  await round();
  const { servers, together } = await fleet();
  expect(servers[0].name).toBe(names[broken]);
  expect(together[0].map(({ name }) => name)).toEqual(
    expect.arrayContaining([broken, ...callers].map((index) => names[index])),
  );
});
