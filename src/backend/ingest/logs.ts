import { setImmediate as yieldToIo } from 'node:timers/promises';
import { z } from 'zod';
import { describeGroup } from '../../log-text/grouping/describe-group.js';
import { MAX_EVENT_ID_LENGTH, MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import { LEVELS } from '../../protocol/wire.js';
import { ApiError } from '../http/api-error.js';
import { validate } from '../http/read-json.js';
import { measure } from '../requests/measure.js';
import { markRuleMatches } from '../rules/matching.js';
import { type NewEvent, storeLogs } from '../store/ingest/logs.js';
import { markOf } from '../store/ingest/sources.js';
import type { Store } from '../store/store.js';
import { eventId, level, lifecycle, time } from './fields.js';
import type { IngestRequest } from './request.js';
import { cleanText, cleanTexts } from './text.js';

const WARN = LEVELS.indexOf('WARN');
const MAX_SOURCE_LENGTH = 500;

/** About 20 ms of masking and grouping. */
const CHARACTERS_BETWEEN_YIELDS = 1_000_000;

/** Text that is cleaned at once. Joined, it stays below the size for which V8 maps memory of its own. */
const PART_LENGTH = 32 * 1024;

const logEvent = z.object({ ts: time, level, message: z.string(), eventId, source: z.string().nullish(), lifecycle });
const logEvents = z.compile(z.object({ events: z.array(logEvent) }));

export async function ingestLogs(
  store: Store,
  request: IngestRequest,
): Promise<{ accepted: number; repeated: number }> {
  const { body, serverId, receivedAt } = request;
  if (!Array.isArray(body)) throw new ApiError(400, 'The body must be a JSON array of events.');
  // `check` tries its token with an empty batch, which must not make a silent server look alive.
  if (body.length === 0) return { accepted: 0, repeated: 0 };
  const sent = validate(logEvents, { events: body }).events;

  const events: NewEvent[] = [];
  const sources = new Map<string, string>();
  let sentSource: string | null | undefined;
  let source: string | null = null;
  let characters = 0;
  for (const part of splitByLength(sent)) {
    if (characters > CHARACTERS_BETWEEN_YIELDS) {
      characters = 0;
      await yieldToIo();
    }
    const messages = cleanTexts(
      part.map(({ message }) => message),
      MAX_MESSAGE_BYTES,
    );
    part.forEach((event, index) => {
      const message = messages[index] as string;
      const severity = LEVELS.indexOf(event.level);
      if (event.source !== sentSource) {
        sentSource = event.source;
        if (sentSource && !sources.has(sentSource)) sources.set(sentSource, cleanText(sentSource, MAX_SOURCE_LENGTH));
        source = sources.get(sentSource ?? '') ?? null;
      }
      events.push({
        serverId,
        seq: 0,
        ts: event.ts,
        at: event.ts,
        receivedAt,
        severity,
        fingerprint: null,
        eventId: event.eventId || null,
        source,
        message,
        group: severity >= WARN ? describeGroup(message) : undefined,
        lifecycle: markOf(message, event.lifecycle),
        measurement: measure(message, serverId, event.source),
        rules: undefined,
      });
      characters += event.message.length;
    });
  }
  numberEqualIds(events);
  await markRuleMatches(store, request, events);
  const accepted = await storeLogs(store, request, events);
  return { accepted, repeated: events.length - accepted };
}

/** Runs of events that have less text than `PART_LENGTH`, or else only one event. */
function* splitByLength<Event extends { message: string }>(events: Event[]): Generator<Event[]> {
  for (let start = 0, end = 1; start < events.length; start = end++) {
    let length = (events[start] as Event).message.length;
    for (; end < events.length; end++) {
      length += (events[end] as Event).message.length + 1;
      if (length > PART_LENGTH) break;
    }
    yield events.slice(start, end);
  }
}

/**
 * The earlier forwarder gives identical lines one id. Numbering them keeps each, and numbers a retry the same way.
 * The padding makes a numbered id longer than any that a sender may use.
 */
function numberEqualIds(events: NewEvent[]): void {
  // Ids that rise are distinct, which costs less to see than a map of them.
  if (events.every(({ eventId }, index) => (eventId ?? '') > (events[index - 1]?.eventId ?? ''))) return;
  const seen = new Map<string, number>();
  for (const event of events) {
    if (event.eventId === null) continue;
    const earlier = seen.get(event.eventId) ?? 0;
    seen.set(event.eventId, earlier + 1);
    if (earlier > 0) event.eventId = `${event.eventId.padEnd(MAX_EVENT_ID_LENGTH)}#${earlier}`;
  }
}
