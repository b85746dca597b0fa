import { sql } from 'kysely';
import { errorCode, errorMessage, UserError } from '../../common/errors.js';
import type { Store } from './store.js';

// The network's codes, then PostgreSQL's classes: connection, sign-in, no such database, rollback, resources,
// shutdown, I/O, and read-only after a failover.
const PASSING_CODES = /^(?:E(?:CONN|HOST|NET|PIPE|TIMEDOUT|NOTFOUND|AI_|NOENT)|08|28|3D|40|53|57|58|25006|25P03)/;
// pg and SQLite say these in words only.
const PASSING_MESSAGES =
  /^Connection terminated|^timeout exceeded|is not queryable|database is locked|disk is full|disk I\/O error/;

/** Whether the database is away, busy or full, so that the same request may succeed later. */
export function isUnavailable(error: unknown): boolean {
  return PASSING_CODES.test(errorCode(error) ?? '') || PASSING_MESSAGES.test(errorMessage(error));
}

/** SQLite reports some writes that find no space as I/O errors. */
export function isDiskFull(error: unknown): boolean {
  return (
    /^(?:ENOSPC|EDQUOT|53100)$/.test(errorCode(error) ?? '') || /disk is full|disk I\/O error/.test(errorMessage(error))
  );
}

/** Whether the database is full or read-only, which `ping` does not show. */
export function refusesWrites(error: unknown): boolean {
  return isDiskFull(error) || errorCode(error) === '25006' || errorMessage(error).includes('readonly database');
}

export async function ping({ db }: Store): Promise<void> {
  await sql`select 1`.execute(db);
}

export async function refuseUnfinishedCopy({ db }: Store): Promise<void> {
  if (await db.selectFrom('copyProgress').select('copied').where('finished', '=', 0).executeTakeFirst()) {
    throw new UserError(
      'The copy into this database is unfinished. Run "server-doctor-forwarder copy" again to go on.',
    );
  }
}
