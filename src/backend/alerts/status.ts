import type { BackendContext } from '../context.js';
import { readChannel } from '../store/alerts/channels.js';
import { readGroupSummary } from '../store/alerts/groups.js';
import { countWaiting } from '../store/alerts/outbox.js';
import { readAlertSettings } from '../store/alerts/settings.js';
import { readStates } from '../store/alerts/states.js';
import type { Server } from '../store/schema.js';
import { isOpen, parseState } from './conditions.js';
import { isAboutLogs, type Kind } from './notice.js';
import { FOREIGN_WEBHOOK, NO_WEBHOOK } from './test-alert.js';
import type { AlertThresholds } from './thresholds.js';

export interface AlertStatus {
  serverName: string;
  /** What keeps alerts from reaching Discord, with the fix. The webhook itself is a secret. */
  problem: string | null;
  waiting: number;
  thresholds: AlertThresholds;
  /** `subject` is the probe, scope, mount or group. */
  open: { kind: Kind; subject: string; title: string | null; since: number }[];
  muted: { group: string; title: string | null; until: number | null }[];
}

export async function readAlertStatus({ store: { db }, now }: BackendContext, server: Server): Promise<AlertStatus> {
  const settings = await readAlertSettings(db, server.id, now());
  const [saved] = await readStates(db, [server.id]);
  const channel = server.webhook ? await readChannel(db, server.webhook) : { problem: NO_WEBHOOK };
  const titleOf = async (group: string): Promise<string | null> =>
    (await readGroupSummary(db, server.id, group))?.title ?? null;
  const muted: AlertStatus['muted'] = [];
  for (const [group, until] of settings.muted) muted.push({ group, title: await titleOf(group), until });
  const open: AlertStatus['open'] = [];
  for (const [key, condition] of Object.entries(parseState(saved?.state ?? null, now()).conditions)) {
    const { kind, since } = condition;
    const subject = key.replace(/^\S+ ?/, '');
    if (!isOpen(condition) || settings.muted.has(subject)) continue;
    open.push({ kind, subject, title: isAboutLogs(condition) ? await titleOf(subject) : null, since });
  }
  return {
    serverName: server.name,
    problem: server.webhookIgnored ? FOREIGN_WEBHOOK : (channel?.problem ?? null),
    waiting: await countWaiting(db, server.id),
    thresholds: settings.thresholds,
    open,
    muted,
  };
}
