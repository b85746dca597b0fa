import { useEffect, useMemo, useState } from 'preact/hooks';
import type { LogAnswer, LogEntry } from '../../backend/http/log-answer.js';
import { errorMessage } from '../../common/errors.js';
import { requestJson, serverPath } from '../api.js';
import { type Params, queryString } from '../route.js';
import { poll, type Resource, useResource } from '../use-resource.js';

const TAIL_INTERVAL_MS = 1000;
const TAILED_EVENTS = 500;
const ERRORS_BESIDE_GAP = 500;

/** While someone reads, the list is not trimmed. At this length the tail waits for them instead. */
const MAX_EVENTS_WHILE_READING = 3000;

/** What the tail left out because more arrived than a page holds. */
export interface Gap {
  after: LogAnswer['tail'];
  cursor: string;
  /** How many events were skipped, not counting `errors`. */
  count: number;
  /** The errors among the skipped events, which are shown anyway. */
  errors: LogEntry[];
  hasMoreErrors: boolean;
}

/** The events of one response. */
export interface Chunk {
  key: number;
  events: LogEntry[];
  gap?: Gap;
}

export interface LogList {
  /** The latest to arrive come first. */
  chunks: Chunk[];
  total: number;
  /** The query parameters for the next older page, if there may be one. */
  older?: Params;
  hasNewer?: boolean;
  status: Pick<LogAnswer, 'tail' | 'silent' | 'searchedBackTo' | 'damaged'>;
}

export interface Logs extends Resource<LogAnswer> {
  list?: LogList;
  /** Why the tail or another page could not be loaded. */
  problem?: string;
  loadOlder(): void;
  loadNewer(): void;
  openGap(chunk: Chunk): void;
}

export const keyOf = ({ serverName = '', id }: LogEntry): string => `${serverName} ${id}`;

export const eventsOf = (chunks: Chunk[]): LogEntry[] =>
  chunks.flatMap(({ events, gap }) => [...events, ...(gap?.errors ?? [])]);

/** An event that arrives late with an old date can come both by the tail and in an older page. */
function without(events: LogEntry[], shown: LogEntry[]): LogEntry[] {
  const keys = new Set(shown.map(keyOf));
  return events.filter((event) => !keys.has(keyOf(event)));
}

let chunkCount = 0;

function chunkOf(events: LogEntry[], list?: LogList): Chunk {
  return { key: chunkCount++, events: without(events, eventsOf(list?.chunks ?? [])) };
}

const isReading = (): boolean => scrollY > innerHeight / 2 || document.querySelector('.log-event[open]') !== null;

/** Drops the earliest chunks, and records where paging must resume to get them back. */
function trim(list: LogList): LogList {
  let count = 0;
  const kept = list.chunks.filter((chunk) => {
    const hasRoom = count < TAILED_EVENTS;
    count += eventsOf([chunk]).length;
    return hasRoom;
  });
  const dropped = eventsOf(list.chunks.slice(kept.length));
  if (dropped.length === 0) return list;
  const until = dropped.reduce((latest, { at }) => Math.max(latest, at), Number(list.older?.until ?? 0));
  return { ...list, chunks: kept, older: { until } };
}

/** A search's events, of one server or of all. The live tail asks what has arrived since, so any replica can answer. */
export function useLogs(serverName: string | undefined, search: Params, live: boolean): Logs {
  const path = (changes: Params): string => {
    const rest = `logs${queryString({ ...search, ...changes })}`;
    return serverName ? serverPath(serverName, rest) : rest;
  };
  const firstPage = useResource<LogAnswer>(path({}));
  const first = firstPage.data;
  const [problem, setProblem] = useState<string | undefined>(undefined);
  const [, render] = useState({});
  // An answer that comes late changes the list that it was asked for, and not that of a later search.
  const state = useMemo(() => {
    if (!first) return undefined;
    const older = first.nextCursor ? { cursor: first.nextCursor } : undefined;
    const { total, hasNewer } = first;
    const list: LogList = { chunks: [chunkOf(first.events)], total, older, hasNewer, status: first };
    return { list, turn: Promise.resolve() };
  }, [first]);

  /** One change at a time, so that each starts from the list that the last one left. */
  function change(make: (list: LogList) => Promise<LogList>, signal?: AbortSignal): Promise<void> {
    if (!state || firstPage.loading) return Promise.resolve();
    state.turn = state.turn.then(async () => {
      try {
        state.list = await make(state.list);
        setProblem(undefined);
        render({});
      } catch (error) {
        if (!signal?.aborted) setProblem(errorMessage(error));
      }
    });
    return state.turn;
  }
  const ask = (changes: Params, signal?: AbortSignal): Promise<LogAnswer> => requestJson(path(changes), { signal });

  async function follow(list: LogList, signal: AbortSignal): Promise<LogList> {
    if (isReading() && eventsOf(list.chunks).length > MAX_EVENTS_WHILE_READING) return list;
    // Ask by arrival and not by date, since a server's clock may be off.
    const arrived = { after: list.status.tail, since: 0 };
    const page = await ask(arrived, signal);
    const chunk = chunkOf(page.events, list);
    if (page.nextCursor) {
      const skipped = { ...arrived, cursor: page.nextCursor, total: 'false' };
      const errors = await ask({ ...skipped, level: 'ERROR', limit: ERRORS_BESIDE_GAP }, signal);
      chunk.gap = {
        after: arrived.after,
        cursor: page.nextCursor,
        errors: chunkOf(errors.events, list).events,
        count: page.total - page.events.length - errors.events.length,
        hasMoreErrors: errors.nextCursor !== undefined,
      };
    }
    const status = { ...list.status, tail: page.tail, silent: page.silent };
    if (page.events.length === 0 && !chunk.gap) return { ...list, status };
    const longer = { ...list, status, chunks: [chunk, ...list.chunks], total: list.total + page.total };
    return isReading() ? longer : trim(longer);
  }

  async function addOlder(list: LogList): Promise<LogList> {
    if (!list.older) return list;
    // Keep the first page's start: "the last hour" has moved on since then.
    const since = Math.min(first?.since ?? 0, first?.events.at(-1)?.at ?? Infinity);
    const page = await ask({ since, ...list.older, total: 'false' });
    const chunk = chunkOf(page.events, list);
    const longer = {
      ...list,
      chunks: [...list.chunks, chunk],
      older: page.nextCursor ? { ...list.older, cursor: page.nextCursor } : undefined,
      status: { ...list.status, searchedBackTo: page.searchedBackTo, damaged: page.damaged ?? list.status.damaged },
    };
    return page.events.length > 0 && chunk.events.length === 0 ? addOlder(longer) : longer;
  }

  async function addNewer(list: LogList): Promise<LogList> {
    const [top] = eventsOf(list.chunks);
    const { events, hasNewer } = await ask({ around: top?.id, serverName: top?.serverName, limit: 201 });
    const newer = events.slice(0, events.map(keyOf).indexOf(keyOf(top as LogEntry)));
    return { ...list, hasNewer, chunks: [chunkOf(newer, list), ...list.chunks] };
  }

  async function fillGap(list: LogList, key: number): Promise<LogList> {
    const { events = [], gap } = list.chunks.find((chunk) => chunk.key === key) ?? {};
    if (!gap) return list;
    const page = await ask({ after: gap.after, since: 0, cursor: gap.cursor, total: 'false' });
    const found = without(page.events, without(eventsOf(list.chunks), gap.errors));
    const errors = without(gap.errors, found);
    const count = gap.count - without(found, gap.errors).length;
    const filled = {
      key,
      events: [...events, ...found],
      gap: page.nextCursor ? { ...gap, cursor: page.nextCursor, count, errors } : undefined,
    };
    return { ...list, chunks: list.chunks.map((chunk) => (chunk.key === key ? filled : chunk)) };
  }

  useEffect(() => {
    setProblem(undefined);
    if (!live) return;
    return poll(
      async (signal) => {
        await change((list) => follow(list, signal), signal);
        return TAIL_INTERVAL_MS;
      },
      ({ message }) => setProblem(message),
    );
  }, [live, state, firstPage.loading]);

  return {
    ...firstPage,
    list: state?.list,
    problem,
    loadOlder: () => void change(addOlder),
    loadNewer: () => void change(addNewer),
    openGap: ({ key }) => void change((list) => fillGap(list, key)),
  };
}
