import { groupBy } from '../../common/group-by.js';
import type { GroupDescription } from '../../log-text/grouping/describe-group.js';
import { toTemplate } from '../../log-text/grouping/template.js';
import { MASK } from '../../log-text/masking/masker.js';
import type { GroupedEvent } from './ingest/logs.js';
import { chunks, selectRows } from './sql-helpers.js';
import type { Store } from './store.js';

// A group keeps the id that it was stored with. When the rules change, its messages get other fingerprints, and an
// alias leads from each of those to the id.

export type GroupAliasTables = {
  groupAliases: { serverId: number; alias: string; fingerprint: string };
};

const SECRET_NAME = /(?:token|password|secret|key|credential|auth|session|cookie|signature)\w{0,10}["']?[:=] *["']?/gi;

/**
 * The fingerprint with the first punctuation of the message, which tells formats apart. So the two groups that a failed
 * request had, in a proxy's log and in the app's, both go on although today's rules would make them one.
 */
function aliasInFormat(message: string, { fingerprint }: GroupDescription): string {
  return `${fingerprint} ${message
    .slice(0, 24)
    .replace(/[^[\]{.:/-]/g, '')
    .slice(0, 2)}`;
}

/**
 * The aliases of a message, the most exact first. The last are the beginnings of its title that end in a secret's name:
 * they find a group that was stored as `Failed to refresh token: [MASKED]` once masking leaves the cause in.
 */
export function aliasesOf(message: string, group: GroupDescription, side: 'stored' | 'arriving'): string[] {
  const { fingerprint, title, appFrame } = group;
  const beginnings = [...(appFrame ? [] : title.matchAll(SECRET_NAME))]
    .map((match) => match.index + match[0].length)
    .filter((end) => title.startsWith(MASK, end) === (side === 'stored'))
    .map((end) => toTemplate(title.slice(0, end)));
  return [aliasInFormat(message, group), fingerprint, ...beginnings];
}

/** Moves the events that were known under earlier rules to their stored groups. */
export async function useStoredGroups(store: Store, serverId: number, events: GroupedEvent[]): Promise<void> {
  const parts = [...groupBy(events, ({ message, group }) => aliasInFormat(message, group)).values()];
  const candidates = parts.map(([{ message, group }]) => aliasesOf(message, group, 'arriving'));
  const ids = new Map<string, string>();
  for (const aliases of chunks(candidates.flat())) {
    const found = await selectRows<{ alias: string; fingerprint: string }>(
      store,
      'select alias, fingerprint from group_aliases where server_id = ? and alias in (?)',
      [serverId, aliases],
    );
    for (const { alias, fingerprint } of found) ids.set(alias, fingerprint);
  }
  parts.forEach((part, index) => {
    const fingerprint = candidates[index]?.map((alias) => ids.get(alias)).find(Boolean);
    if (fingerprint) for (const event of part) event.group = { ...event.group, fingerprint };
  });
}
