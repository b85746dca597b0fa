import { expect, test } from 'vitest';
import { hashToken } from '../../../src/backend/store/tokens.js';
import { ingestClient } from '../../support/backend.js';
import { webhookUrl } from '../../support/discord.js';
import { HOUR, MINUTE, NOON, SECOND } from '../../support/quantities.js';
import { releasedDatabase } from '../../support/released-database.js';
import { REFUSED, startWorld } from '../diagnosis/stage.js';
import { counting, story } from './story.js';

const START = NOON - 20 * HOUR;
const [MUTED, LOUD] = ['aaaaaaaaaaaa', 'bbbbbbbbbbbb'];
const ERROR = 4;

/** Twenty hours with an outage, a gap, memory at 85%, and two errors that began two hours ago and are still coming. */
function releasedRows() {
  const rows = { healthChecks: [], metrics: [], groupMinutes: [], groupHours: [], logGroups: [] };
  for (let at = START; at <= NOON; at += MINUTE) {
    const hour = (at - START) / HOUR;
    if (hour > 11 && hour < 13) continue;
    const sample = { serverId: 1, ts: at, at, receivedAt: at, eventId: String(at) };
    const status = hour >= 5 && hour < 7 ? 'DOWN' : 'UP';
    rows.healthChecks.push({
      ...sample,
      name: 'health',
      status,
      latencyMs: 5,
      httpStatus: 200,
      starting: 0,
      message: '',
      intervalMs: MINUTE,
    });
    rows.metrics.push({ ...sample, scope: 'host', cpuUsage: 0.1, memoryPercent: 85 });
  }
  const firstAt = NOON - 2 * HOUR;
  for (const fingerprint of [MUTED, LOUD]) {
    const group = { serverId: 1, fingerprint };
    for (let at = firstAt; at < NOON; at += MINUTE) {
      rows.groupMinutes.push({
        ...group,
        minute: at,
        receivedMinute: at,
        count: 7,
        firstAt: at,
        lastAt: at + 54 * SECOND,
        firstSeq: 1,
        lastSeq: 1,
      });
    }
    rows.groupHours.push(...[firstAt, firstAt + HOUR].map((hour) => ({ ...group, hour, count: 420 })));
    const times = { firstAt, lastAt: NOON - 6 * SECOND, firstReceivedAt: firstAt, lastReceivedAt: NOON };
    rows.logGroups.push({
      ...group,
      ...times,
      severity: ERROR,
      count: 840,
      firstSeq: 1,
      lastSeq: 1,
      title: fingerprint,
      firstSample: '',
    });
  }
  const lastSeen = {
    lastContactAt: NOON,
    lastHealthAt: NOON,
    lastMetricAt: NOON,
    lastLogAt: NOON,
    lastErrorAt: NOON,
    firstLogAt: firstAt,
  };
  return {
    servers: [
      {
        name: 'shop-api',
        tokenHash: hashToken('token'),
        demo: 0,
        createdAt: START,
        webhook: webhookUrl(),
        ...lastSeen,
      },
    ],
    alertSettings: [{ serverId: 1, thresholds: '{"memoryPercent":90}' }],
    alertMutes: [{ serverId: 1, fingerprint: MUTED, until: null }],
    alertStates: [{ serverId: 1, version: 3, state: '{"conditions":{},"backlog":{"seq":0,"arrival":0}}' }],
    lifecycle: [
      {
        serverId: 1,
        ts: START + HOUR,
        at: START + HOUR,
        receivedAt: START + HOUR,
        kind: 'stop',
        subject: '',
        detail: 'Handling signal: term',
      },
    ],
    ...rows,
  };
}

test('a database of 0.1.0 gets its incidents, keeps its settings, and pages only for what is new', async () => {
  const { backend, clock, round, notices } = await startWorld(
    NOON + 5 * SECOND,
    await releasedDatabase(releasedRows()),
  );
  for (let step = 0; step < 6; step++) await round();
  const { incidents } = (await backend.api('GET', '/api/servers/shop-api/incidents?since=2d')).body;
  expect(counting(incidents)).toMatchObject([
    { kind: 'down', start: START + 5 * HOUR, end: START + 7 * HOUR },
    { kind: 'silent', start: START + 11 * HOUR, end: START + 13 * HOUR },
    { groupId: MUTED, start: NOON - 2 * HOUR, end: null, count: 840, muted: true },
    { groupId: LOUD, start: NOON - 2 * HOUR, end: null, count: 840, muted: false },
  ]);
  expect((await backend.api('GET', '/api/servers/shop-api/alerts')).body).toMatchObject({
    thresholds: { memoryPercent: 90 },
    muted: [{ group: MUTED }],
    open: [{ subject: LOUD }],
  });

  const server = ingestClient(backend.url, 'shop-api', 'token', { now: () => clock.now });
  const pass = async (steps: number, check = {}) => {
    for (let step = 0; step < steps; step++) {
      clock.now += 20 * SECOND;
      await server.health(check);
      await round();
    }
  };
  await pass(40);
  expect(notices).toEqual([]);
  await pass(3, REFUSED);
  expect(story(notices)).toEqual(['start down']);
});
