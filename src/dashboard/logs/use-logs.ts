import { useEffect, useState } from 'preact/hooks';
import type { LogList } from '../../backend/dashboard/types.js';
import { errorMessage } from '../../common/errors.js';
import { requestJson, serverPath } from '../api.js';
import { type Params, queryString } from '../route.js';
import { poll, type Resource, useResource } from '../use-resource.js';

const TAIL_INTERVAL_MS = 1000;
const MAX_TAILED_EVENTS = 500;

interface Logs extends Resource<LogList> {
  /** Why the tail or an older page could not be loaded. */
  problem?: string;
  loadOlder(): Promise<void>;
}

function withNewer(shown: LogList, newer: LogList): LogList {
  const total = shown.total + newer.total;
  // More arrived than a page holds. Starting afresh leaves no hidden hole in the list.
  if (newer.nextCursor) return { ...newer, total };
  if (newer.events.length === 0) return { ...shown, tail: newer.tail };
  const events = [...newer.events, ...shown.events];
  const nextCursor = events.length > MAX_TAILED_EVENTS ? undefined : shown.nextCursor;
  return { events: events.slice(0, MAX_TAILED_EVENTS), total, nextCursor, tail: newer.tail };
}

function withOlder(shown: LogList, older: LogList): LogList {
  const ids = new Set(shown.events.map(({ id }) => id));
  // One that arrives late with an old date would come by the tail as well.
  const unseen = older.events.filter(({ id }) => !ids.has(id) && id <= shown.tail);
  return { ...shown, events: [...shown.events, ...unseen], nextCursor: older.nextCursor };
}

/** A search's events. The live tail asks the store for what has arrived since, so any replica can answer. */
export function useLogs(serverName: string, search: Params, live: boolean): Logs {
  // Corrected as the diagnosis is, or its links would find nothing in a log with a wrong zone.
  const path = (changes: Params): string =>
    serverPath(serverName, `logs${queryString({ ...search, ...changes, corrected: 1 })}`);
  const firstPage = useResource<LogList>(path({}));
  const first = firstPage.data;
  const [grown, setGrown] = useState<{ from?: LogList; list?: LogList }>({});
  const [problem, setProblem] = useState<string | undefined>(undefined);
  const data = grown.from === first ? grown.list : first;

  async function extend(changes: Params, merge: typeof withNewer, signal?: AbortSignal): Promise<LogList | undefined> {
    try {
      const page = await requestJson<LogList>(path(changes), { signal });
      setGrown((old) => ({ from: first, list: merge(((old.from === first && old.list) || first) as LogList, page) }));
      setProblem(undefined);
      return page;
    } catch (error) {
      if (!signal?.aborted) setProblem(errorMessage(error));
      return undefined;
    }
  }

  useEffect(() => {
    setProblem(undefined);
    if (!live || !data || firstPage.loading) return;
    let after = data.tail;
    return poll(async (signal) => {
      // Whatever its date, since a server's clock may be off.
      after = (await extend({ after, since: 0, until: undefined }, withNewer, signal))?.tail ?? after;
      return TAIL_INTERVAL_MS;
    });
  }, [live, first, firstPage.loading]);

  const loadOlder = async (): Promise<void> =>
    void (await extend({ cursor: data?.nextCursor, total: 'false' }, withOlder));
  return { ...firstPage, data, problem, loadOlder };
}
