import { groupBy } from '../../../common/group-by.js';
import { MINUTE_MS } from '../../../common/time.js';
import { fingerprintOf, type GroupDescription } from '../../../log-text/grouping/describe-group.js';
import { signOf } from '../../../log-text/signs.js';
import { LEVELS } from '../../../protocol/wire.js';
import { useStoredGroups } from '../group-aliases.js';
import { chunks, countRows, selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Arrival } from './arrival.js';
import type { GroupedEvent } from './logs.js';

/** A new group needs its server to have fewer than this, so a flood of one kind leaves room for the more telling kinds. */
export const GROUP_LIMITS = { warning: 1000, error: 1500, exception: 2000, sign: 2500 } as const;

/** A group that has been quiet for this long may give up its place. */
export const GROUP_QUIET_MS: number = 10 * MINUTE_MS;

const OTHER_WARNINGS: GroupDescription = {
  fingerprint: '000000000001',
  title: 'Other warnings (too many kinds to group)',
};
const OTHER_ERRORS: GroupDescription = { fingerprint: '000000000002', title: 'Other errors (too many kinds to group)' };

/** Such a group holds many unrelated texts, so its own title and history say nothing of any of them. */
export function isOverflowGroup(fingerprint: string): boolean {
  return fingerprint === OTHER_WARNINGS.fingerprint || fingerprint === OTHER_ERRORS.fingerprint;
}

const isError = ({ severity }: GroupedEvent): boolean => LEVELS[severity] === 'ERROR';

function limitFor(event: GroupedEvent): number {
  if (signOf(event.group)) return GROUP_LIMITS.sign;
  return GROUP_LIMITS[!isError(event) ? 'warning' : event.group.rootCause ? 'exception' : 'error'];
}

/** Even with no room at all, a full disk must not be counted among other errors: each sign has a group for its own. */
function overflowGroup(event: GroupedEvent): GroupDescription {
  const sign = signOf(event.group);
  if (sign) return { ...event.group, fingerprint: fingerprintOf(['overflow', sign.about]) };
  return isError(event) ? OTHER_ERRORS : OTHER_WARNINGS;
}

/** Settles each event's group. A server's groups are bounded: events of one that finds no room move to a catch-all. */
export async function admitGroups(store: Store, arrival: Arrival, events: GroupedEvent[]): Promise<void> {
  await useStoredGroups(store, arrival.serverId, events);
  const parts = [...groupBy(events, ({ group }) => group.fingerprint).values()];
  const known = new Set<string>();
  for (const fingerprints of chunks(parts.map(([{ group }]) => group.fingerprint))) {
    const rows = await selectRows<{ fingerprint: string }>(
      store,
      'select fingerprint from log_groups where server_id = ? and fingerprint in (?)',
      [arrival.serverId, fingerprints],
    );
    for (const { fingerprint } of rows) known.add(fingerprint);
  }
  const newcomers = parts.filter(([{ group }]) => !known.has(group.fingerprint)).sort((a, b) => b.length - a.length);
  if (newcomers.length === 0) return;

  let count = await countRows(store.db.selectFrom('logGroups').where('serverId', '=', arrival.serverId));
  const lowestLimit = newcomers.reduce((lowest, [first]) => Math.min(lowest, limitFor(first)), Infinity);
  const excess = count + newcomers.length - lowestLimit;
  if (excess > 0) count -= await evictQuietGroups(store, arrival, excess, known);
  for (const part of newcomers) {
    if (count < limitFor(part[0])) count++;
    else for (const event of part) event.group = overflowGroup(event);
  }
}

/** The rarest go first. Their events and counts stay. */
async function evictQuietGroups(
  { db }: Store,
  { serverId, receivedAt }: Arrival,
  wanted: number,
  spared: Set<string>,
): Promise<number> {
  const quiet = await db
    .selectFrom('logGroups')
    .select('fingerprint')
    .where('serverId', '=', serverId)
    .where('lastReceivedAt', '<', receivedAt - GROUP_QUIET_MS)
    .orderBy('count')
    .orderBy('lastReceivedAt')
    .limit(wanted)
    .execute();
  const evicted = quiet.map(({ fingerprint }) => fingerprint).filter((fingerprint) => !spared.has(fingerprint));
  if (evicted.length > 0) {
    await db.deleteFrom('logGroups').where('serverId', '=', serverId).where('fingerprint', 'in', evicted).execute();
  }
  return evicted.length;
}
