import { randomBytes } from 'node:crypto';
import type { Kysely } from 'kysely';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Grant } from './grant-tables.js';
import type { Database } from './schema.js';
import type { Store } from './store.js';
import { generateToken, hashToken, revokeToken, type TokenInfo } from './tokens.js';

const CODE_MS = 2 * MINUTE_MS;
export const ACCESS_TOKEN_MS: number = HOUR_MS;
/** Each refresh starts it again. */
const REFRESH_TOKEN_MS = 30 * DAY_MS;

type Approval = Pick<Grant, 'approvedBy' | 'name' | 'clientId' | 'redirectUri' | 'resource' | 'codeChallenge'>;

export interface TokenPair {
  accessToken: string;
  refreshToken: string;
}

/** A refresh token is FAMILY.RANDOM. The family names the grant, so spent tokens are recognised without being kept. */
const familyOf = (refreshToken: string): string => refreshToken.split('.')[0] ?? '';

const randomHex = (bytes: number): string => randomBytes(bytes).toString('hex');

/** Returns the authorization code. */
export async function createGrant({ db }: Store, approval: Approval, now: number): Promise<string> {
  const code = generateToken('code');
  await db.deleteFrom('grants').where('expiresAt', '<=', now).execute();
  await db
    .insertInto('grants')
    // Its id is longer than a token's, so that the two never clash in the list of both.
    .values({ ...approval, id: randomHex(5), codeHash: hashToken(code), createdAt: now, expiresAt: now + CODE_MS })
    .execute();
  return code;
}

function findGrant(
  db: Kysely<Database>,
  column: 'codeHash' | 'familyHash',
  secret: string,
  now: number,
): Promise<Grant | undefined> {
  return db
    .selectFrom('grants')
    .selectAll()
    .where(column, '=', hashToken(secret))
    .where('expiresAt', '>', now)
    .executeTakeFirst();
}

/** Also by a code that has been used. */
export function findGrantByCode({ db }: Store, code: string, now: number): Promise<Grant | undefined> {
  return findGrant(db, 'codeHash', code, now);
}

/** Also by a token that has been used. */
export function findGrantByRefreshToken({ db }: Store, token: string, now: number): Promise<Grant | undefined> {
  return findGrant(db, 'familyHash', familyOf(token), now);
}

/** The grant behind an access token for `resource`, as a read-only caller. */
export async function findAccessToken(
  { db }: Store,
  token: string,
  resource: string,
  now: number,
): Promise<TokenInfo | undefined> {
  const found = await db
    .selectFrom('accessTokens')
    .innerJoin('grants', 'grants.id', 'accessTokens.grantId')
    .select(['id', 'name', 'createdAt', 'approvedBy', 'accessTokens.expiresAt'])
    .where('hash', '=', hashToken(token))
    .where('resource', '=', resource)
    .where('accessTokens.expiresAt', '>', now)
    .executeTakeFirst();
  return found && { ...found, role: 'read', builtIn: 0 };
}

/**
 * Spends `refreshToken`, or without one the grant's code, on new tokens. Spending either twice means that someone has a
 * copy, and which of the two is the client cannot be told: the grant then ends, and nothing is returned.
 */
export async function issueTokens(
  store: Store,
  grantId: string,
  refreshToken: string | undefined,
  now: number,
): Promise<TokenPair | undefined> {
  const family = refreshToken ? familyOf(refreshToken) : generateToken('refresh');
  const pair = { accessToken: generateToken('access'), refreshToken: `${family}.${randomHex(24)}` };
  const isIssued = await store.db.transaction().execute(async (transaction) => {
    // One conditional update, so that of two replicas only one spends it.
    const spent = await transaction
      .updateTable('grants')
      .set({
        familyHash: hashToken(family),
        refreshHash: hashToken(pair.refreshToken),
        expiresAt: now + REFRESH_TOKEN_MS,
      })
      .where('id', '=', grantId)
      .where((eb) => (refreshToken ? eb('refreshHash', '=', hashToken(refreshToken)) : eb('refreshHash', 'is', null)))
      .returning('id')
      .executeTakeFirst();
    if (!spent) return false;
    await transaction.deleteFrom('accessTokens').where('grantId', '=', grantId).where('expiresAt', '<=', now).execute();
    await transaction
      .insertInto('accessTokens')
      .values({ hash: hashToken(pair.accessToken), grantId, expiresAt: now + ACCESS_TOKEN_MS })
      .execute();
    return true;
  });
  if (isIssued) return pair;
  await revokeToken(store, grantId);
  return undefined;
}
