import { clip, formatCount, plural, printable } from '../../common/format.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import { MINUTE_MS } from '../../common/time.js';
import type { Phase, QueuedNotice } from '../alerts/notice.js';

/** How a chat service writes things, and how much of it fits. */
export interface Markup {
  /** Shows any text as it is, with no formatting, link or mention. */
  code(text: string): string;
  codeBlock(lines: string[]): string;
  /** Only ever given a server's name. */
  bold(name: string): string;
  link(label: string, url: string): string;
  time(epochMs: number): string;
  /** The length limits of one part, and of all parts together. */
  maxPartLength: number;
  maxLength: number;
}

export interface AlertMessage {
  /** One line, which a phone shows in its notification. */
  summary: string;
  /** The worst notices in full, and then one part that lists the rest. */
  parts: { text: string; color: number }[];
  quiet: boolean;
}

/** A message counts the notices that it cannot show, so this only bounds memory. */
export const MAX_NOTICES = 5000;

const MAX_IN_FULL = 3;
const MAX_LISTED = 10;
const MAX_EVIDENCE_LINES = 5;
/** Kept free for the last line, which counts what is not shown. */
const FOOTER_LENGTH = 60;

const RED = { icon: '🔴', color: 0xd92d20 };
const ORANGE = { icon: '🟠', color: 0xf79009 };
const GREEN = { icon: '🟢', color: 0x12b76a };
const GREY = { icon: '⚪', color: 0x98a2b3 };

const PHASE_RANKS: Record<Phase, number> = { start: 0, update: 0, repeat: 1, recovery: 2, past: 3 };

/** A word, number or time, with the punctuation of a sentence around it. No service formats or links such a word. */
const PLAIN_WORD =
  /^[("'“…]*(?:[\p{L}\p{M}\p{N}]+(?:[-'’][\p{L}\p{M}\p{N}]+)*|\d+(?:[,:]\d+)*(?:\.\d+)?)(?:[%×]|\/min)?[)"'”.,:;!?…]*$/u;

/** Combines all notices that wait for one channel into one message, the most severe first. */
export function composeMessage(waiting: QueuedNotice[], publicUrl: string, markup: Markup): AlertMessage {
  const notices = sortByKeys(markOutdated(waiting), ({ phase, severity }) => [
    PHASE_RANKS[phase],
    severity === 'critical' ? 0 : 1,
  ]);
  const parts: AlertMessage['parts'] = [];
  let room = markup.maxLength - FOOTER_LENGTH;
  for (const notice of notices.slice(0, MAX_IN_FULL)) {
    const body = renderInFull(notice, publicUrl, markup);
    const text = notices.length > 1 ? `${heading(notice, markup)}\n${body}` : body;
    if (text.length > Math.min(room, markup.maxPartLength)) break;
    parts.push({ text, color: styleOf(notice).color });
    room -= text.length;
  }
  const rest = notices.slice(parts.length);
  if (rest.length > 0) {
    const text = renderList(rest, Math.min(room, markup.maxPartLength - FOOTER_LENGTH), markup);
    parts.push({ text, color: GREY.color });
  }
  return { summary: summarise(notices, markup), parts, quiet: waiting.every((notice) => notice.quiet) };
}

/**
 * A dashboard link to the notice's time, with 15 minutes before it for comparison and 15 after it for a later reader.
 */
export function linkTo({ serverName, since, until, createdAt, group }: QueuedNotice, publicUrl: string): string {
  if (serverName === null) return `${publicUrl}/`;
  const query = new URLSearchParams({
    since: String(since - 15 * MINUTE_MS),
    until: String((until ?? createdAt) + 15 * MINUTE_MS),
    ...(group && { group }),
  });
  return `${publicUrl}/#/servers/${encodeURIComponent(serverName)}?${query}`;
}

export function escapeHtml(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Markdown cannot escape a backtick inside code, so it becomes a character that looks like one. */
export function withoutBackticks(text: string): string {
  return text.replaceAll('`', 'ˋ');
}

export function utcTime(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

/** After a channel was unreachable, an alert and its recovery may be in one message. Marks the earlier as outdated. */
function markOutdated(waiting: QueuedNotice[]): QueuedNotice[] {
  const identity = ({ id, incidentId }: QueuedNotice): number => incidentId ?? -id;
  const latest = new Map(waiting.map((notice) => [identity(notice), notice]));
  return waiting.map((notice) => {
    const last = latest.get(identity(notice)) as QueuedNotice;
    const isOutdated = last !== notice && (last.phase === 'recovery' || notice.phase === 'recovery');
    return isOutdated ? { ...notice, phase: 'past', headline: `${notice.headline} (earlier, no longer so)` } : notice;
  });
}

function styleOf({ phase, severity }: QueuedNotice): typeof RED {
  if (phase === 'recovery') return GREEN;
  if (phase === 'past') return GREY;
  return severity === 'warning' ? ORANGE : RED;
}

function summarise(notices: QueuedNotice[], markup: Markup): string {
  const [worst, ...others] = notices as [QueuedNotice, ...QueuedNotice[]];
  const servers = new Set(notices.flatMap((notice) => notice.serverName ?? [])).size;
  const where = servers > 1 ? `, on ${plural(servers, 'server')} in all` : '';
  return (
    summaryLine(worst, 140, markup) + (others.length > 0 ? ` (and ${formatCount(others.length)} more${where})` : '')
  );
}

function heading(notice: QueuedNotice, markup: Markup): string {
  const headline = fit(singleLine(notice.headline), 300, (text) => escapeProse(text, markup));
  return `${styleOf(notice).icon} ${markup.bold(notice.serverName ?? 'Server Doctor')}: ${headline}`;
}

function summaryLine(notice: QueuedNotice, maxEvidenceLength: number, markup: Markup): string {
  const evidence = singleLine(notice.evidence?.[0] ?? '');
  if (notice.headline.includes(evidence)) return heading(notice, markup);
  // Drop an exception's package, which would fill a phone's notification before the class name.
  const short = evidence.replace(/^(?:[a-z]\w*\.)+(?=[A-Z])/, '');
  return `${heading(notice, markup)}: ${fit(short, maxEvidenceLength, markup.code)}`;
}

function renderInFull(notice: QueuedNotice, publicUrl: string, markup: Markup): string {
  const { phase, detail, evidence = [], since, until, group, incidentId, serverName } = notice;
  const target = phase === 'repeat' && (group ?? incidentId);
  const lines = evidence.slice(0, MAX_EVIDENCE_LINES).map((line) => clip(singleLine(line), 200));
  const when = until ? `${markup.time(since)} to ${markup.time(until)}` : `Since ${markup.time(since)}`;
  return [
    fit(detail.split('\n').map(singleLine).join('\n'), 900, (text) => escapeProse(text, markup)),
    fit(lines.join('\n'), 1100, (text) => text.trim() && markup.codeBlock(text.split('\n'))),
    `${when} · ${markup.link('Open the dashboard', linkTo(notice, publicUrl))}`,
    target && `To mute: ${markup.code(`server-doctor-forwarder alerts mute ${serverName} ${target}`)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function renderList(notices: QueuedNotice[], room: number, markup: Markup): string {
  let text = '';
  for (const [index, notice] of notices.entries()) {
    const line = `${summaryLine(notice, 70, markup)}\n`;
    if (index === MAX_LISTED || text.length + line.length > room) {
      return `${text}…and ${formatCount(notices.length - index)} more, which the dashboard shows.`;
    }
    text += line;
  }
  return text.trimEnd();
}

/**
 * Sets every run of words that are not plain as code. Escaping is not enough: Telegram links `example.com` and
 * `@name` in any text but code, and Slack has no escape for `*` or `_`.
 */
function escapeProse(text: string, markup: Markup): string {
  return text.replace(/^(- )?(.+)$/gm, (_, dash: string | undefined, line: string) => {
    const runs: { isPlain: boolean; words: string[] }[] = [];
    for (const word of line.split(' ')) {
      const isPlain = PLAIN_WORD.test(word);
      const run = runs.at(-1);
      if (run?.isPlain === isPlain) run.words.push(word);
      else runs.push({ isPlain, words: [word] });
    }
    const pieces = runs.map(({ isPlain, words }) => (isPlain ? words.join(' ') : markup.code(words.join(' '))));
    return (dash ? '• ' : '') + pieces.join(' ');
  });
}

function singleLine(text: string): string {
  return printable(text).replace(/\s+/g, ' ').trim().toWellFormed();
}

/** Cuts the text, never its markup, until the result is short enough. */
function fit(text: string, maxLength: number, render: (text: string) => string): string {
  for (let length = maxLength; ; length = Math.floor(length * 0.9)) {
    const rendered = render(clip(text, length));
    if (rendered.length <= maxLength) return rendered;
  }
}
