import { formatDuration, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import type { RulePreview } from '../api-types.js';
import type { BackendContext } from '../context.js';
import { coversServer } from '../server-globs.js';
import { searchLogs } from '../store/events/search.js';
import type { Hit } from '../store/rules/matches.js';
import type { RuleDefinition } from '../store/rules/rules.js';
import type { Server } from '../store/schema.js';
import { listServers } from '../store/servers.js';
import { expectsMatches, findAbsences, findRuleBursts } from './episodes.js';

/** A user waits for the preview, so the search stops after this long and reports what it has. */
const DEADLINE_MS = 15_000;
/** Once `total` are read, each further server gives only its newest, or a common word would take a fleet many seconds. */
const MAX_MATCHES = { total: 20_000, thenEach: 500 };
const PAGE_SIZE = 5000;

/** What the stored logs of one server hold for a rule. */
interface StoredMatches {
  server: Server;
  /** Oldest first. */
  hits: Hit[];
  /** False if the search stopped early, so that older matches may be missing. */
  complete: boolean;
}

export async function readStoredMatches({ store }: BackendContext, rule: RuleDefinition): Promise<StoredMatches[]> {
  const { text, pattern, source } = rule;
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const query = { text, pattern, source, since: 0, until: Number.MAX_SAFE_INTEGER, signal };
  const found: StoredMatches[] = [];
  for (const server of await listServers(store)) {
    if (!coversServer(rule.servers, server.name)) continue;
    const wanted = Math.max(MAX_MATCHES.thenEach, MAX_MATCHES.total - sum(found.map(({ hits }) => hits.length)));
    const hits: Hit[] = [];
    let cursor: string | undefined;
    let complete = false;
    try {
      while (!complete && hits.length < wanted) {
        const limit = Math.min(PAGE_SIZE, wanted - hits.length);
        const page = await searchLogs(store, { ...query, serverIds: [server.id], limit, cursor });
        for (const { at, seq } of page.events) hits.push([at, 1, seq]);
        cursor = page.nextCursor;
        complete = !cursor;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    found.push({ server, hits: hits.reverse(), complete });
  }
  return found;
}

export function previewRule(rule: RuleDefinition, stored: StoredMatches[], now: number): RulePreview {
  const isSeenAnywhere = stored.some(({ hits }) => hits.length > 0);
  const servers = stored.map(({ server, hits, complete }) => {
    const since = (complete ? server.firstLogAt : hits[0]?.[0]) ?? now;
    const times = hits.map(([at]) => at);
    let firings = 0;
    if ('count' in rule) firings = findRuleBursts(hits, rule).length;
    else if (expectsMatches(rule, hits.length > 0, isSeenAnywhere)) {
      firings = findAbsences(times, rule.absentForMs, since, now).length;
    }
    return { serverName: server.name, firings, matches: hits.length, lastMatchAt: times.at(-1) ?? null, since };
  });
  const firings = sum(servers.map((server) => server.firings));
  const matches = sum(servers.map((server) => server.matches));
  const complete = stored.every((each) => each.complete);
  const span = formatDuration(now - Math.min(now, ...servers.map(({ since }) => since)));
  const read = complete ? `the stored logs (${span})` : 'the newest of the stored logs';
  return {
    firings,
    matches,
    complete,
    servers: servers.filter((server) => server.firings + server.matches > 0).map(({ since, ...server }) => server),
    summary: stored.every(({ server }) => server.firstLogAt === null)
      ? 'No server that it covers has sent logs yet.'
      : `It would have fired ${plural(firings, 'time')} in ${read} of ${plural(stored.length, 'server')}, with ${plural(matches, 'matching event')}.`,
  };
}
