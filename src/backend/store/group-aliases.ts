import { fingerprintOf, type GroupDescription } from '../../log-text/grouping/describe-group.js';
import { toTemplate } from '../../log-text/grouping/template.js';
import { MASK } from '../../log-text/masking/masker.js';
import { chunks } from './sql-helpers.js';
import type { Store } from './store.js';

// A group keeps the id that it was stored with. When the rules change, its messages get other fingerprints, and an
// alias leads from each of those to the id.

export type GroupAliasTables = {
  groupAliases: { serverId: number; alias: string; fingerprint: string };
};

const SECRET_NAME = /(?:token|password|secret|key|credential|auth|session|cookie|signature)\w{0,10}["']?[:=] *["']?/gi;

/**
 * Aliases for the beginnings of a title that end in a secret's name, where its value is masked or where it is not. They
 * find a group that was stored as `Failed to refresh token: [MASKED]` once masking has learned to leave the cause in.
 */
export function aliasesAtSecrets({ title, appFrame }: GroupDescription, masked: boolean): string[] {
  return [...(appFrame ? [] : title.matchAll(SECRET_NAME))]
    .map((match) => match.index + match[0].length)
    .filter((end) => title.startsWith(MASK, end) === masked)
    .map((end) => fingerprintOf(['before a secret', toTemplate(title.slice(0, end))]));
}

/** For groups that a server does not have: the stored id of each that it had under earlier rules, by fingerprint. */
export async function findStoredIds(
  { db }: Store,
  serverId: number,
  groups: GroupDescription[],
): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  const rows = db
    .withTables<GroupAliasTables>()
    .selectFrom('groupAliases')
    .select(['alias', 'fingerprint'])
    .where('serverId', '=', serverId);
  if (groups.length === 0 || !(await rows.limit(1).executeTakeFirst())) return ids;

  const candidates = groups.map((group) => [group.fingerprint, ...aliasesAtSecrets(group, false)] as const);
  const known = new Map<string, string>();
  for (const aliases of chunks(candidates.flat())) {
    for (const { alias, fingerprint } of await rows.where('alias', 'in', aliases).execute())
      known.set(alias, fingerprint);
  }
  for (const aliases of candidates) {
    const id = aliases.map((alias) => known.get(alias)).find(Boolean);
    if (id) ids.set(aliases[0], id);
  }
  return ids;
}
