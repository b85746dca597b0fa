import { formatCount, plural } from '../../common/format.js';
import { MINUTE_MS } from '../../common/time.js';
import { bold, code, codeBlock } from './markdown.js';
import { isAboutLogs, KINDS, type Kind, type Phase, type QueuedNotice } from './notice.js';

export interface Embed {
  description: string;
  color: number;
  timestamp?: string;
  footer?: { text: string };
}

export interface DiscordMessage {
  /** What a phone shows in its notification. */
  content: string;
  embeds?: Embed[];
  flags?: number;
}

/** Discord allows 6,000 characters in all the embeds of a message, and 4,096 in one. */
const MAX_EMBED_TEXT = 6000;
const MAX_LIST_TEXT = 2000;
const MAX_IN_FULL = 3;
const SUPPRESS_NOTIFICATIONS = 1 << 12;

const LOOKS: Record<Phase, { icon: string; color: number }> = {
  start: { icon: '🔴', color: 0xd92d20 },
  update: { icon: '🔴', color: 0xd92d20 },
  repeat: { icon: '🟠', color: 0xf79009 },
  recovery: { icon: '🟢', color: 0x12b76a },
  past: { icon: '⚪', color: 0x98a2b3 },
};
const PHASES = Object.keys(LOOKS);

/** All that waits for one webhook, given oldest first, as one message that begins with the worst. */
export function renderMessage(waiting: QueuedNotice[], publicUrl: string): DiscordMessage {
  const notices = markOutdated(waiting).sort(
    (a, b) => rank(a) - rank(b) || KINDS.indexOf(a.kind as Kind) - KINDS.indexOf(b.kind as Kind),
  );
  const embeds: Embed[] = [];
  let room = MAX_EMBED_TEXT - MAX_LIST_TEXT;
  for (const notice of notices.slice(0, MAX_IN_FULL)) {
    const embed = toEmbed(notice, publicUrl, notices.length > 1);
    room -= embed.description.length + (embed.footer?.text.length ?? 0);
    if (room < 0) break;
    embeds.push(embed);
  }
  const rest = notices.slice(embeds.length);
  if (rest.length > 0) embeds.push({ description: listBriefly(rest), color: LOOKS.past.color });
  const wakes = notices.some((notice) => notice.phase !== 'recovery' || !isAboutLogs(notice));
  return { content: summarise(notices), embeds, flags: wakes ? undefined : SUPPRESS_NOTIFICATIONS };
}

function rank({ phase }: QueuedNotice): number {
  return PHASES.indexOf(phase);
}

/** After Discord was away, an alert may leave together with its own recovery. */
function markOutdated(waiting: QueuedNotice[]): QueuedNotice[] {
  const identity = ({ serverName, key }: QueuedNotice): string => `${serverName} ${key}`;
  const latest = new Map(waiting.map((notice) => [identity(notice), notice]));
  return waiting.map((notice) => {
    const last = latest.get(identity(notice)) as QueuedNotice;
    const isOutdated = last !== notice && (last.phase === 'recovery' || notice.phase === 'recovery');
    return isOutdated ? { ...notice, phase: 'past', headline: `${notice.headline} (earlier, no longer so)` } : notice;
  });
}

function heading({ phase, serverName, headline }: QueuedNotice): string {
  return `${LOOKS[phase].icon} ${bold(serverName)} ${headline}`;
}

function oneLine(notice: QueuedNotice, maxEvidenceLength: number): string {
  const [evidence] = notice.evidence ?? [];
  // A type's package would fill the notification before its name is reached.
  return (
    heading(notice) +
    (evidence ? `: ${code(evidence.replace(/^(?:[a-z]\w*\.)+(?=[A-Z])/, ''), maxEvidenceLength)}` : '')
  );
}

function summarise(notices: QueuedNotice[]): string {
  const [worst, ...others] = notices as [QueuedNotice, ...QueuedNotice[]];
  const servers = new Set(notices.map((notice) => notice.serverName)).size;
  const where = servers > 1 ? `, on ${plural(servers, 'server')} in all` : '';
  return oneLine(worst, 140) + (others.length > 0 ? ` (and ${formatCount(others.length)} more${where})` : '');
}

function toEmbed(notice: QueuedNotice, publicUrl: string, isOneOfSeveral: boolean): Embed {
  const { phase, detail, evidence = [], group, serverName, createdAt } = notice;
  const parts = [
    isOneOfSeveral && heading(notice),
    detail,
    evidence.length > 0 && codeBlock(evidence, 200),
    `[Open the dashboard](${linkTo(notice, publicUrl)})`,
  ];
  return {
    description: parts.filter(Boolean).join('\n'),
    color: LOOKS[phase].color,
    timestamp: new Date(createdAt).toISOString(),
    footer:
      group && phase === 'repeat'
        ? { text: `To mute: server-doctor-forwarder alerts mute ${serverName} ${group}` }
        : undefined,
  };
}

/** With some calm before the trouble to compare with, and room after it for a reader who comes later. */
function linkTo({ serverName, since, until, createdAt, group }: QueuedNotice, publicUrl: string): string {
  const range = `since=${since - 15 * MINUTE_MS}&until=${(until ?? createdAt) + 15 * MINUTE_MS}`;
  return `${publicUrl}/#/servers/${encodeURIComponent(serverName)}?${range}${group ? `&group=${group}` : ''}`;
}

function listBriefly(notices: QueuedNotice[]): string {
  let text = '';
  for (const [index, notice] of notices.entries()) {
    const line = `${oneLine(notice, 70)}\n`;
    const remark = `…and ${formatCount(notices.length - index)} more, which the dashboard shows.`;
    if (index === 10 || text.length + line.length + remark.length > MAX_LIST_TEXT) return text + remark;
    text += line;
  }
  return text.trimEnd();
}
