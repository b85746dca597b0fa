import { DAY_MS } from '../../common/time.js';
import type { ChatTurn } from '../chat/events.js';
import type { Store } from './store.js';

/** Of all sessions together, which keeps the table small enough to need no index. */
const TURNS_KEPT = 500;
const HISTORY_MS = DAY_MS;

/** The same session id under another token is another conversation. */
export interface Conversation {
  sessionId: string;
  tokenId: string;
}

/** Oldest first. */
export async function chatHistory(
  { db }: Store,
  { sessionId, tokenId }: Conversation,
  now: number,
): Promise<ChatTurn[]> {
  const turns = await db
    .selectFrom('chatTurns')
    .select(['question', 'answer', 'problem'])
    .where('sessionId', '=', sessionId)
    .where((eb) => eb('tokenId', '=', tokenId).or('tokenId', 'is', null))
    .where('at', '>', now - HISTORY_MS)
    .orderBy('id')
    .execute();
  return turns.map(({ problem, ...turn }) => (problem === null ? turn : { ...turn, problem }));
}

/** Returns the turn's id. */
export async function addChatTurn(
  { db }: Store,
  conversation: Conversation,
  turn: ChatTurn,
  now: number,
): Promise<number> {
  const { id } = await db
    .insertInto('chatTurns')
    .values({ ...conversation, at: now, ...turn })
    .returning('id')
    .executeTakeFirstOrThrow();
  await db
    .deleteFrom('chatTurns')
    .where((eb) => eb('id', '<=', id - TURNS_KEPT).or('at', '<=', now - HISTORY_MS))
    .execute();
  return id;
}

export async function finishChatTurn({ db }: Store, id: number, answer: string, problem: string | null): Promise<void> {
  await db.updateTable('chatTurns').set({ answer, problem }).where('id', '=', id).execute();
}
