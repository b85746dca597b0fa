import { expect, test } from 'vitest';
import { chatPrompt } from '../../../src/backend/chat/prompt.js';
import { chatHistory, saveChatTurn } from '../../../src/backend/store/chat-history.js';
import { DAY_MS } from '../../../src/common/time.js';
import { startTestBackend } from '../../support/backend.js';

test('a session keeps its last ten turns, for a day', async () => {
  const { store } = (await startTestBackend()).context;
  for (let turn = 1; turn <= 12; turn++) await saveChatTurn(store, 'one', { question: `${turn}`, answer: '' }, 0);
  expect((await chatHistory(store, 'one', DAY_MS - 1)).map(({ question }) => question).join()).toBe(
    '3,4,5,6,7,8,9,10,11,12',
  );
  expect(await chatHistory(store, 'one', DAY_MS)).toEqual([]);

  await saveChatTurn(store, 'two', { question: 'later', answer: '' }, DAY_MS);
  expect(await store.db.selectFrom('chatTurns').select('question').execute()).toEqual([{ question: 'later' }]);
});

test('a prompt replays the newest turns that fit, however long the answers were', () => {
  const history = ['first', 'second', 'third', 'fourth'].map((question) => ({ question, answer: 'x'.repeat(90_000) }));
  const prompt = chatPrompt({ sessionId: 'one', message: 'why?' }, history, 0);
  expect(prompt.match(/first|second|third|fourth/g)).toEqual(['third', 'fourth']);
  expect(prompt.length).toBeLessThan(25_000);
});
