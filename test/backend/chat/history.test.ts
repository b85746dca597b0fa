import { expect, test } from 'vitest';
import { chatPrompt } from '../../../src/backend/chat/turn.js';
import { addChatTurn, chatHistory } from '../../../src/backend/store/chat-history.js';
import { DAY_MS } from '../../../src/common/time.js';
import { startTestBackend } from '../../support/backend.js';

test('a conversation keeps its turns for a day, and only for its own token', async () => {
  const { store } = (await startTestBackend()).context;
  const mine = { sessionId: 'one', tokenId: 'a' };
  for (let turn = 1; turn <= 13; turn++) await addChatTurn(store, mine, { question: `${turn}`, answer: '' }, 0);
  expect(await chatHistory(store, mine, DAY_MS - 1)).toHaveLength(13);
  expect(await chatHistory(store, { ...mine, tokenId: 'b' }, 0)).toEqual([]);
  expect(await chatHistory(store, mine, DAY_MS)).toEqual([]);

  await addChatTurn(store, { ...mine, sessionId: 'two' }, { question: 'later', answer: '' }, DAY_MS);
  expect(await store.db.selectFrom('chatTurns').select('question').execute()).toEqual([{ question: 'later' }]);
});

test('a prompt replays the newest turns that fit, however long the answers were', () => {
  const history = ['first', 'second', 'third', 'fourth'].map((question) => ({ question, answer: 'x'.repeat(90_000) }));
  const prompt = chatPrompt({ sessionId: 'one', message: 'why?' }, history, 0);
  expect(prompt.match(/(?<="question":")\w+/g)).toEqual(['third', 'fourth']);
  expect(prompt).toContain('without its first turns');
  expect(prompt.length).toBeLessThan(25_000);
});
