import { groupBy } from '../../common/group-by.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import type { BackendContext } from '../context.js';
import { activeUntil, type Incident } from '../incidents/incident.js';
import { judgeDueServers } from '../incidents/judge.js';
import { rankAcrossServers } from '../incidents/ranking.js';
import { readMutes } from '../store/alerts/settings.js';
import { readPresence } from '../store/evidence/health.js';
import { readOverlapping } from '../store/incidents.js';
import type { Fleet, Question, ServerStatus } from './types.js';
import { decisiveIncidents, judge } from './verdict.js';

/** How long the list waits for what has just arrived to be judged. The rest follows within a second. */
const CATCH_UP_MS = 20;

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** Every server's verdict, by the same rules as a diagnosis. */
export async function diagnoseFleet(
  context: BackendContext,
  question: Question,
): Promise<Fleet<ServerStatus & { id: number }>> {
  const { store, now } = context;
  await judgeDueServers(context, performance.now() + CATCH_UP_MS).catch(() => {});
  const servers = await store.db
    .selectFrom('servers')
    .select(['id', 'name', 'demo', 'lastContactAt', 'sweptAt', 'alertsFrom', 'judgeAt'])
    .execute();
  const incidents = await readOverlapping(store, question, { counting: true });
  const mutes = await readMutes(store.db, now());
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
      const judged = judge({
        server,
        question,
        mutes,
        incidents: incidentsOf.get(id) ?? [],
        presence: presence.get(id),
      });
      const isBehind = (sweptAt ?? Infinity) < alertsFrom || now() - (judgeAt ?? Infinity) > 30_000;
      const { verdict, reason, lead } =
        isBehind && judged.verdict === 'healthy' ? { ...judged, ...NOT_JUDGED } : judged;
      return { id, name, demo: demo === 1, verdict, reason, lastContactAt, evidence: lead?.evidence[0] ?? null };
    });
  return {
    servers: sortByKeys(statuses, ({ name, verdict }) => [places.get(name) ?? places.size, +(verdict === 'healthy')]),
    together: troubles
      .map((trouble) =>
        [
          ...groupBy(
            trouble.filter((incident) => activeUntil(incident) >= (trouble[0]?.start ?? 0) - 5000),
            nameOf,
          ),
        ]
          .map(([name, own]) => ({ name, start: Math.min(...own.map(({ worsenedAt, start }) => worsenedAt ?? start)) }))
          .sort((a, b) => a.start - b.start),
      )
      .filter(({ length }) => length > 1),
  };
}

export const NOT_JUDGED = {
  verdict: 'unknown',
  reason: "Its latest data has not been judged yet. If this lasts, see the backend's log.",
} as const;
