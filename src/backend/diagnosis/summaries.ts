import { setImmediate as yieldToIo } from 'node:timers/promises';
import { HOUR_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import type { Server } from '../store/schema.js';
import { listServers } from '../store/servers.js';
import { logRate } from './charts.js';
import { gatherEvidence } from './evidence.js';
import { findClues } from './findings/index.js';
import { findGaps } from './gaps.js';
import { toSeries } from './grid.js';
import { toPatient } from './patient.js';
import type { Series, ServerSummary, Verdict } from './types.js';
import { judge } from './verdict.js';

const WORST_FIRST: Verdict[] = ['down', 'degraded', 'unknown', 'healthy'];

/** Each summary is a whole diagnosis. Past this many servers, one is reused until about when the next sample is due. */
const ALWAYS_FRESH_SERVERS = 10;
const REUSE_MS = 15_000;

/** Each this long, ingest gets a turn. */
const SLICE_MS = 20;

type RecentSummaries = Map<number, { at: number; summary: ServerSummary }>;

const remembered = new WeakMap<BackendContext, RecentSummaries>();

/** Worst first, by the same rules as a full diagnosis. */
export async function listServerSummaries(
  context: BackendContext,
  include: (server: Server) => boolean = () => true,
): Promise<ServerSummary[]> {
  const servers = (await listServers(context.store)).filter(include);
  const recent: RecentSummaries = remembered.get(context) ?? new Map();
  remembered.set(context, recent);
  for (const [id, { at }] of recent) if (context.now() - at > REUSE_MS) recent.delete(id);

  const summaries: ServerSummary[] = [];
  let sliceStart = performance.now();
  for (const server of servers) {
    const known = servers.length > ALWAYS_FRESH_SERVERS ? recent.get(server.id) : undefined;
    const entry = known ?? { at: context.now(), summary: await summarize(context, server) };
    recent.set(server.id, entry);
    summaries.push(entry.summary);
    if (performance.now() - sliceStart < SLICE_MS) continue;
    await yieldToIo();
    sliceStart = performance.now();
  }
  return summaries.sort((a, b) => WORST_FIRST.indexOf(a.verdict) - WORST_FIRST.indexOf(b.verdict));
}

async function summarize(context: BackendContext, server: Server): Promise<ServerSummary> {
  const patient = await toPatient(context, server);
  const evidence = await gatherEvidence(patient, { since: patient.now - HOUR_MS, until: patient.now });
  const { range, stepMs, checks, volume, resources } = evidence;
  const clues = findClues(evidence);
  const gaps = findGaps(evidence);
  const { verdict, reason } = judge(evidence, clues, gaps);
  const lead = clues.find(({ severity }) => severity !== 'info') ?? gaps.find(({ blocksHealthy }) => blocksHealthy);

  const percentages = (resource: 'cpu' | 'memory'): Series => {
    const own = resources.filter(({ usage }) => usage.resource === resource && usage.unit === 'percent');
    const { readings = [] } = own.find(({ usage }) => usage.of !== 'host') ?? own[0] ?? {};
    return toSeries(
      range,
      stepMs,
      readings.map(({ at, value }) => [at, value]),
    );
  };
  const statuses = evidence.probes.flatMap(({ state }) => (state.stale ? [] : [state.status]));
  const aliveAt = [...checks.map(({ start }) => start), ...(resources[0]?.readings.map(({ at }) => at) ?? [])];
  return {
    ...{ name: server.name, demo: server.demo === 1, verdict, reason, lastContactAt: server.lastContactAt },
    evidence: (verdict !== 'unknown' && lead?.evidence[0]) || null,
    probeStatus: statuses.find((status) => status !== 'UP') ?? statuses[0] ?? 'UNKNOWN',
    health: toSeries(
      range,
      stepMs,
      checks.map(({ start, passed, checks }) => [start, passed / checks]),
      (shares) => Math.min(...shares),
    ),
    cpu: percentages('cpu'),
    memory: percentages('memory'),
    errorsPerMinute: logRate(range, stepMs, volume, 'errors', aliveAt),
  };
}
