import { DAY_MS } from '../../common/time.js';
import type { ChatTurn } from '../chat/events.js';
import type { Store } from './store.js';

const TURNS_PER_SESSION = 10;
/** Of all sessions together, which keeps the table small enough to need no index. */
const TURNS_KEPT = 500;
const HISTORY_MS = DAY_MS;

/** A session's latest turns, oldest first. */
export async function chatHistory({ db }: Store, sessionId: string, now: number): Promise<ChatTurn[]> {
  const newest = await db
    .selectFrom('chatTurns')
    .select(['question', 'answer'])
    .where('sessionId', '=', sessionId)
    .where('at', '>', now - HISTORY_MS)
    .orderBy('id', 'desc')
    .limit(TURNS_PER_SESSION)
    .execute();
  return newest.reverse();
}

export async function saveChatTurn({ db }: Store, sessionId: string, turn: ChatTurn, now: number): Promise<void> {
  const { id } = await db
    .insertInto('chatTurns')
    .values({ sessionId, at: now, ...turn })
    .returning('id')
    .executeTakeFirstOrThrow();
  await db
    .deleteFrom('chatTurns')
    .where((eb) => eb('id', '<=', id - TURNS_KEPT).or('at', '<=', now - HISTORY_MS))
    .execute();
}
