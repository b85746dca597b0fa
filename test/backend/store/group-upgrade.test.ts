import { expect, test } from 'vitest';
import { hashToken } from '../../../src/backend/store/tokens.js';
import { LEVELS } from '../../../src/protocol/wire.js';
import { ingestClient, startTestBackend } from '../../support/backend.js';
import { startDiscord, webhookUrl } from '../../support/discord.js';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { releasedDatabase } from '../../support/released-database.js';

const START = Date.UTC(2027, 0, 5);
const ROUNDS = 30;
const STEP = 4 * MINUTE;
const UPGRADE = START + ROUNDS * STEP;
const ERROR = LEVELS.indexOf('ERROR');

const refused = (port: number) =>
  `2027/01/05 02:00:00 [error] 7#7: *1 connect() failed (111: Connection refused), client: ::1, server: _, upstream: "http://127.0.0.1:${port}/"`;
const task = (name: string) =>
  `[2027-01-05 02:00:00,000: ERROR/Worker-1] Task shop.${name}[1a] raised unexpected: TimeoutError()`;
const crash = ['[error] GenServer #PID<0.1.0> terminating', '** (KeyError) no total\n    lib/cart.ex:4: Cart.total/1'];
const token = (cause: string) => `2027-01-05 02:00:00 ERROR Failed to refresh token: ${cause}`;
const IN_PROXY = '10.0.0.1 - - [05/Jan/2027:02:00:00 +0000] "GET /cart HTTP/1.1" 500 1';
const IN_APP = '[Tue Jan  5 02:00:00 2027] 127.0.0.1:5000 [500]: GET /cart';

/** By the id that 0.1.0 gave each group: what it stored in the nth round, and the variants that arrive today. */
const KNOWN: Record<string, { stored: (round: number) => string[]; today: string[] }> = {
  '7ad5e8190225': { stored: () => ['ERROR Order 17 failed'], today: ['ERROR Order 18 failed'] },
  // One variant came only once, and was neither the first nor the last.
  '7782f3dbb944': { stored: (round) => [refused(round === 7 ? 8082 : 8081)], today: [refused(8081), refused(8082)] },
  '05d74e18079d': {
    stored: (round) => [task(round % 2 ? 'mail_all' : 'charge_all')],
    today: [task('mail_all'), task('charge_all')],
  },
  '40c344a5e4c8': { stored: () => crash, today: [crash.join('\n')] },
  '65af5c030c83': { stored: () => [token('[MASKED]')], today: [token('invalid_grant')] },
  // Today's rules make one group of these two.
  '388a6ea66ee9': { stored: () => [IN_PROXY], today: [IN_PROXY] },
  a73d07e2732e: { stored: () => [IN_APP], today: [IN_APP] },
};
const MUTED = '05d74e18079d';

/** Two hours in which each known error came every four minutes. A record's later pieces were INFO. */
function history() {
  const rows = { events: [], groupMinutes: [], groupHours: [], logGroups: [] };
  for (const [fingerprint, { stored }] of Object.entries(KNOWN)) {
    const group = { serverId: 1, fingerprint };
    const firstSeq = rows.events.length + 1;
    for (let round = 0; round < ROUNDS; round++) {
      const at = START + round * STEP;
      const seq = rows.events.length + 1;
      const tally = { count: 1, firstAt: at, lastAt: at, firstSeq: seq, lastSeq: seq };
      rows.groupMinutes.push({ ...group, ...tally, minute: at, receivedMinute: at });
      for (const [piece, message] of stored(round).entries()) {
        const grouped = piece ? { severity: ERROR - 2, fingerprint: null } : { severity: ERROR, fingerprint };
        rows.events.push({ serverId: 1, seq: seq + piece, ts: at, at, receivedAt: at, message, ...grouped });
      }
    }
    rows.groupHours.push(...[START, START + HOUR].map((hour) => ({ ...group, hour, count: ROUNDS / 2 })));
    const [firstSample] = stored(0);
    const [first, last] = [START, UPGRADE - STEP];
    const times = { firstAt: first, firstReceivedAt: first, lastAt: last, lastReceivedAt: last };
    const seqs = { firstSeq, lastSeq: rows.events.length };
    rows.logGroups.push({ ...group, ...times, ...seqs, severity: ERROR, title: 'x', count: ROUNDS, firstSample });
  }
  const server = { name: 'shop', tokenHash: hashToken('token'), demo: 0, webhook: webhookUrl() };
  const progress = { createdAt: START, firstLogAt: START, lastContactAt: UPGRADE, lastSeq: rows.events.length };
  return { servers: [{ ...server, ...progress }], ...rows, alertMutes: [{ serverId: 1, fingerprint: MUTED }] };
}

test('after an upgrade, known errors count under their ids and page nobody, and only a new variant is new', async () => {
  let time = UPGRADE;
  const now = () => time;
  const discord = await startDiscord({ now });
  const backend = await startTestBackend({
    ...(await releasedDatabase(history())),
    now,
    discordApiUrl: discord.apiUrl,
  });
  await backend.alerts.stop();
  const server = ingestClient(backend.url, 'shop', 'token', {
    now,
    headers: { 'x-discord-webhook-url': webhookUrl() },
  });
  async function log(messages: string[]) {
    await server.logs(messages.map((message) => ({ level: 'ERROR', message })));
    for (let step = 0; step < 8; step++) {
      time += 15 * SECOND;
      await server.heartbeat();
      await backend.alerts.settle();
    }
  }

  await log(Object.values(KNOWN).flatMap(({ today }) => today));
  const groups = await backend.context.store.db.selectFrom('logGroups').selectAll().execute();
  expect(Object.fromEntries(groups.map(({ fingerprint, count, firstAt }) => [fingerprint, [count, firstAt]]))).toEqual(
    Object.fromEntries(Object.entries(KNOWN).map(([id, { today }]) => [id, [ROUNDS + today.length, START]])),
  );
  await log(Array(500).fill(task('charge_all')));
  expect(discord.messages).toEqual([]);

  await log(Array(20).fill(task('refund_all')));
  expect(discord.messages[0]?.text).toMatch(/refund/);
});
