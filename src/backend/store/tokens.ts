import { createHash, randomBytes } from 'node:crypto';
import type { TokensTable } from './schema.js';
import { selectRows, toColumn } from './sql-helpers.js';
import type { Store } from './store.js';

export type TokenRole = TokensTable['role'];
/** `approvedBy` marks an OAuth grant, and is the id of the token that it ends with. */
export type TokenInfo = Omit<TokensTable, 'hash'> & { approvedBy?: string };

/** Of a token that reads or manages. The backend's own are far longer. */
export const MIN_TOKEN_LENGTH = 16;

const INFO = ['id', 'role', 'name', 'builtIn', 'createdAt', 'expiresAt'] as const;

/** The prefix tells a person which kind of token they are holding. */
export function generateToken(kind: TokenRole | 'ingest' | 'code' | 'access' | 'refresh'): string {
  return `sd_${kind}_${randomBytes(24).toString('hex')}`;
}

export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

export async function createToken(
  { db }: Store,
  { role, name, now, expiresAt }: { role: TokenRole; name: string; now: number; expiresAt?: number },
): Promise<{ id: string; token: string }> {
  const id = randomBytes(4).toString('hex');
  const token = generateToken(role);
  await db
    .insertInto('tokens')
    .values({ id, hash: hashToken(token), role, name, builtIn: 0, createdAt: now, expiresAt })
    .execute();
  return { id, token };
}

export async function findToken(store: Store, token: string, now: number): Promise<TokenInfo | undefined> {
  // PostgreSQL may still hold a short admin token that 0.1 was started with.
  if (token.length < MIN_TOKEN_LENGTH) return undefined;
  const query = `select ${INFO.map(toColumn).join()} from tokens where hash = ?`;
  const [found] = await selectRows<TokenInfo>(store, query, [hashToken(token)]);
  return found && (found.expiresAt ?? Infinity) > now ? found : undefined;
}

/** Tokens, then OAuth grants. Leaves out the short-lived tokens that the backend makes for itself. */
export async function listTokens({ db }: Store, now: number): Promise<TokenInfo[]> {
  const tokens = await db
    .selectFrom('tokens')
    .select(INFO)
    .where('expiresAt', 'is', null)
    .orderBy('createdAt')
    .execute();
  const grants = await db
    .selectFrom('grants')
    .select(['id', 'name', 'createdAt', 'expiresAt', 'approvedBy'])
    .where('expiresAt', '>', now)
    .orderBy('createdAt')
    .execute();
  return [...tokens, ...grants.map((grant): TokenInfo => ({ ...grant, role: 'read', builtIn: 0 }))];
}

/** Takes the id of a token or of a grant. */
export async function revokeToken({ db }: Store, id: string): Promise<void> {
  await db.deleteFrom('tokens').where('id', '=', id).execute();
  await db.deleteFrom('grants').where('id', '=', id).execute();
}

/** Admits the admin tokens that a backend starts with. With `exclusive`, those of earlier starts stop working. */
export async function setBuiltInTokens(
  { db }: Store,
  tokens: { name: string; token: string }[],
  { now, exclusive }: { now: number; exclusive: boolean },
): Promise<void> {
  const rows = tokens.map(({ name, token }): TokensTable => {
    const hash = hashToken(token);
    return { id: hashToken(hash).slice(0, 8), hash, role: 'admin', name, builtIn: 1, createdAt: now, expiresAt: null };
  });
  const hashes = rows.map((row) => row.hash);
  await db
    .insertInto('tokens')
    .values(rows)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  if (exclusive) await db.deleteFrom('tokens').where('builtIn', '=', 1).where('hash', 'not in', hashes).execute();
}
