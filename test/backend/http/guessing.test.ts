import { expect, test, vi } from 'vitest';
import { createRefusalPace } from '../../../src/backend/http/auth.js';
import { setBuiltInTokens } from '../../../src/backend/store/tokens.js';
import { readBackendFlags } from '../../../src/cli/backend-flags.js';
import { apiClient, ingestClient, startTestBackend } from '../../support/backend.js';
import { scratchFolder } from '../../support/scratch.js';

test('a short admin token is refused, from the environment, the data folder or an old database', async () => {
  const read = (token: string) => readBackendFlags({}, { SERVER_DOCTOR_ADMIN_TOKEN: token }).adminToken;
  expect(() => read('x'.repeat(15))).toThrow(/^SERVER_DOCTOR_ADMIN_TOKEN .*at least 16.*openssl rand -hex 24/);
  expect(read('x'.repeat(16))).toHaveLength(16);
  await expect(startTestBackend({ dataDir: scratchFolder({ 'admin-token': 'admin\n' }) })).rejects.toThrow('Delete it');

  const { url, context } = await startTestBackend();
  await setBuiltInTokens(context.store, [{ name: 'old', token: 'admin' }], { now: 0, exclusive: false });
  expect((await apiClient(url, 'admin')('GET', '/api/servers')).status).toBe(401);
});

test('after ten wrong tokens, refusals leave one a second and wait at most five; a pause forgives', () => {
  let now = 0;
  const delay = createRefusalPace(() => now);
  const delays = (count: number) => Array.from({ length: count }, delay);
  expect(delays(17)).toEqual([...Array(10).fill(0), 1000, 2000, 3000, 4000, 5000, 5000, 5000]);
  now += 5000;
  expect(delay()).toBe(1000);
  now += 11_000;
  expect(delays(11)).toEqual([...Array(10).fill(0), 1000]);
});

test('every way to present a wrong token is slowed, and a valid one is answered meanwhile', async () => {
  const { url, context, api, register } = await startTestBackend();
  const server = await register('shop-api');
  const pace = vi.spyOn(context, 'refusalDelayMs').mockReturnValue(600_000);
  const guess = apiClient(url, 'a-wrong-admin-token');
  const answered = vi.fn();
  const guesses = [
    guess('GET', '/api/servers'),
    guess('POST', '/mcp', {}),
    guess('POST', '/api/session', { token: 'wrong' }),
    guess('GET', '/api/session', undefined, { cookie: 'server_doctor_token=wrong' }),
    guess('GET', '/api/status', undefined, { cookie: 'server_doctor_token=wrong' }),
    ingestClient(url, 'shop-api', 'wrong').post('logs', []),
  ];
  for (const each of guesses) each.then(answered, () => {});

  await expect.poll(() => pace.mock.calls.length).toBe(guesses.length);
  expect((await api('GET', '/api/servers')).status).toBe(200);
  expect((await server.logs([{}])).acceptedCount).toBe(1);
  expect(answered).not.toHaveBeenCalled();
});
