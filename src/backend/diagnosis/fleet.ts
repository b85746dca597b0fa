import { groupBy } from '../../common/group-by.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import type { BackendContext } from '../context.js';
import { activeUntil, type Incident } from '../incidents/incident.js';
import { onsetOf, rankAcrossServers } from '../incidents/ranking.js';
import { readPresence } from '../store/evidence/health.js';
import { readKnownIncidents } from './findings.js';
import type { Fleet, Question, ServerStatus } from './types.js';
import { decisiveIncidents, judge } from './verdict.js';

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** Every server's verdict, by the same rules as a diagnosis. */
export async function diagnoseFleet(
  context: BackendContext,
  question: Question,
): Promise<Fleet<ServerStatus & { id: number }>> {
  const { store, now } = context;
  const { incidents, mutes } = await readKnownIncidents(context, question, { counting: true });
  const servers = await store.db
    .selectFrom('servers')
    .select(['id', 'name', 'demo', 'lastContactAt', 'sweptAt', 'alertsFrom', 'judgeAt'])
    .execute();
  const presence = new Map((await readPresence(store, question)).map((row) => [row.id, row]));
  const incidentsOf = groupBy(incidents, ({ serverId }) => serverId);
  const names = new Map(servers.map(({ id, name }) => [id, name]));
  const nameOf = ({ serverId }: Incident): string => names.get(serverId) ?? '';

  const troubles = rankAcrossServers(decisiveIncidents({ question, incidents, mutes }), nameOf);
  const places = new Map([...new Set(troubles.flat().map(nameOf))].map((name, index) => [name, index]));
  const statuses = servers
    .sort((a, b) => byName(a.name, b.name))
    .map((server) => {
      const { id, name, demo, lastContactAt, sweptAt, alertsFrom, judgeAt } = server;
      const isCurrent = (sweptAt ?? Infinity) >= alertsFrom && now() - (judgeAt ?? Infinity) <= 30_000;
      const own = { incidents: incidentsOf.get(id) ?? [], presence: presence.get(id) };
      const { verdict, reason, lead } = judge({ server, question, mutes, isCurrent, ...own });
      return { id, name, demo: demo === 1, verdict, reason, lastContactAt, evidence: lead?.evidence[0] ?? null };
    });
  return {
    servers: sortByKeys(statuses, ({ name, verdict }) => [places.get(name) ?? places.size, +(verdict === 'healthy')]),
    together: troubles.map((trouble) => inOrderOfOnset(trouble, nameOf)).filter(({ length }) => length > 1),
  };
}

/** The servers of one trouble, without those whose part in it was over before its likeliest origin began. */
function inOrderOfOnset(trouble: Incident[], nameOf: (incident: Incident) => string): Fleet['together'][number] {
  const current = trouble.filter((incident) => activeUntil(incident) >= (trouble[0]?.start ?? 0) - 5000);
  return [...groupBy(current, nameOf)]
    .map(([name, own]) => ({ name, start: Math.min(...own.map(onsetOf)) }))
    .sort((a, b) => a.start - b.start);
}
