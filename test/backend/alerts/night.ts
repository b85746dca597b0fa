import { expect } from 'vitest';
import { startTestBackend, type TestBackend, testStorage } from '../../support/backend.js';
import { startDiscord, webhookUrl } from '../../support/discord.js';
import { SECOND } from '../../support/quantities.js';

export const webhookHeader = (url = webhookUrl()) => ({ 'x-discord-webhook-url': url });

export const errors = (message: string, count = 1, ts?: number) =>
  Array.from({ length: count }, () => ({ level: 'ERROR' as const, message, ...(ts && { ts }) }));

/** A backend, a Discord and the server shop-api, on a clock that only the test moves. */
export async function startNight() {
  const clock = { now: Date.UTC(2027, 0, 5, 3, 0, 5) };
  const now = () => clock.now;
  const discord = await startDiscord({ now });
  const storage = await testStorage();
  const replicas: TestBackend[] = [];
  const startReplica = async () => {
    const replica = await startTestBackend({
      ...storage,
      now,
      discordApiUrl: discord.apiUrl,
      publicUrl: 'https://doctor.test',
    });
    // Rounds run only when the test says so, never between a move of the clock and the data that belongs to it.
    await replica.alerts.stop();
    replicas.push(replica);
    return replica;
  };
  const backend = await startReplica();
  const server = await backend.register('shop-api', { headers: webhookHeader() });
  const settle = () => Promise.all(replicas.map((replica) => replica.alerts.settle()));
  let seen = 0;

  /** The messages since the last call, after the four seconds in which an alert must have left. */
  async function news() {
    await settle();
    for (let step = 0; step < 2; step++) {
      clock.now += 2 * SECOND;
      await settle();
    }
    const messages = discord.messages.slice(seen);
    seen = discord.messages.length;
    return messages;
  }

  return {
    clock,
    discord,
    backend,
    server,
    startReplica,
    settle,
    news,
    headlines: async () => (await news()).map((message) => message.content),
    async only() {
      const messages = await news();
      expect(messages).toHaveLength(1);
      return messages[0];
    },
    /** Time passes in steps, with the forwarder alive unless `each` says otherwise. */
    async pass(duration: number, each: () => Promise<unknown> = () => server.heartbeat(), step = 30 * SECOND) {
      for (const end = clock.now + duration; clock.now < end; ) {
        clock.now = Math.min(end, clock.now + step);
        await each();
        await settle();
      }
    },
    async stopReplica(replica: TestBackend) {
      replicas.splice(replicas.indexOf(replica), 1);
      await replica.stop();
    },
    /** For tests in which much time passes with nothing sent. */
    allowSilence: () =>
      backend.api('PATCH', '/api/servers/shop-api/alerts/thresholds', { silenceSeconds: 30 * 86_400 }),
  };
}
