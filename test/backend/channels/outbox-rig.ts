import { Registry } from 'prom-client';
import type { Notice } from '../../../src/backend/alerts/notice.js';
import { OutboxSender } from '../../../src/backend/channels/sender.js';
import { enqueue } from '../../../src/backend/store/channels/outbox.js';
import { findServer } from '../../../src/backend/store/servers.js';
import { startTestBackend, testStorage } from '../../support/backend.js';
import { startChannelMocks } from '../../support/channels.js';
import { SECOND } from '../../support/quantities.js';

export const KINDS = ['discord', 'slack', 'telegram', 'webhook'] as const;
export const START = Date.UTC(2027, 0, 5, 3, 0, 5);

export const notice = (changes: Partial<Notice> = {}): Notice => ({
  phase: 'start',
  severity: 'critical',
  kind: 'down',
  headline: 'Payment failed',
  detail: 'It began 3 s ago.',
  since: START,
  ...changes,
});

/** A backend and a mock of each service, on a clock that only the test moves. The test raises the notices. */
export async function startOutbox(storage?: Awaited<ReturnType<typeof testStorage>>) {
  const clock = { now: START };
  const now = () => clock.now;
  const mocks = await startChannelMocks({ now });
  const options = { ...(storage ?? (await testStorage())), now, discordApiUrl: mocks.discord.apiUrl };
  const backend = await startTestBackend({ ...options, publicUrl: 'https://doctor.test' });
  await backend.alerts.stop();
  const { store } = backend.context;
  const telemetry = new Registry();
  const createSender = (registry = new Registry()) => new OutboxSender({ ...backend.context, telemetry: registry });
  const senders = [createSender(telemetry)];
  return {
    clock,
    mocks,
    backend,
    telemetry,
    senders,
    createSender,
    async add(kind: (typeof KINDS)[number], changes: object = {}) {
      const { status, body } = await backend.api('POST', '/api/channels', { kind, url: mocks[kind].url, ...changes });
      if (status !== 200) throw new Error(body.message);
      return body.id as number;
    },
    channels: async () => (await backend.api('GET', '/api/channels')).body.channels,
    async raise(notices: Notice[] = [notice()], name = 'shop-api') {
      if (!(await findServer(store, name))) await backend.register(name);
      await enqueue(store.db, (await findServer(store, name))?.id as number, notices, now());
    },
    /** Time passes, with a round of each sender after each step. */
    async pass(duration = SECOND, step = SECOND) {
      for (const end = clock.now + duration; clock.now < end; ) {
        clock.now += step;
        await Promise.all(senders.map((sender) => sender.run()));
        await Promise.all(senders.map((sender) => sender.idle()));
      }
    },
  };
}
