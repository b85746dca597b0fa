import { SERVERS } from './stack.js';

const ALERTS_WITHIN_MS = 60_000;
const MAX_MESSAGES = 3;
export const ENDS_WITHIN_MS = 5 * 60_000;

export function serverOrder(list) {
  return [...list.matchAll(new RegExp(`^\\W*(${SERVERS.join('|')})\\b`, 'gm'))].map(([, name]) => name);
}

/** The first finding, with its evidence. */
export function leadingFinding(diagnosis) {
  return /^1\. .*?(?=^2\. |^## |(?!.))/ms.exec(diagnosis)?.[0] ?? '';
}

export function openIncidents(list) {
  return [...list.matchAll(/^- .*\[(?:warning|critical)\].* Incident (\d+)[^:]*: open/gm)].map(([, id]) => id);
}

/** A message or an incident belongs to the latest event that began before it. */
function scoreOf(result, until, messages, incidents) {
  const isOwn = (time) => time >= result.startedAt && time < until;
  const pages = messages.filter(
    ({ at, alerts }) => isOwn(at) && alerts.some(({ phase, quiet }) => phase !== 'recovery' && !quiet),
  );
  // While an earlier trouble lasts, a message about another server may be about that trouble.
  const tells = ({ phase, serverName }) =>
    (phase === 'start' || phase === 'update') && (!result.overlaps || result.event.servers.includes(serverName));
  const first = pages.find(({ alerts }) => alerts.some(tells));
  const lastOpenAt = Math.max(
    0,
    ...incidents.filter(({ firstSeenAt }) => isOwn(firstSeenAt)).map(({ lastSeenAt }) => lastSeenAt),
  );
  return {
    ...result,
    pages: pages.length,
    alertMs: first ? first.at - result.startedAt : undefined,
    endMs: result.fixedAt && Math.max(0, lastOpenAt - result.fixedAt),
  };
}

export function printScores(results, messages, incidents) {
  const scores = results.map((result, index) =>
    scoreOf(result, results[index + 1]?.startedAt ?? Infinity, messages, incidents),
  );
  const seconds = (ms) => (ms === undefined ? 'never' : `${Math.round(ms / 1000)} s`);
  console.log(
    '| Event | Server first | Cause first | Alert after | Messages | Ends after |\n| --- | --- | --- | --- | --- | --- |',
  );
  for (const { event, overlaps, first, rightServer, leadsWithCause, alertMs, pages, endMs } of scores) {
    const cells = event.cause
      ? [rightServer ? 'yes' : `no (${first})`, leadsWithCause ? 'yes' : 'no', seconds(alertMs), pages, seconds(endMs)]
      : ['', '', '', pages, ''];
    console.log(`| ${event.name}${overlaps ? ', during the last' : ''} | ${cells.join(' | ')} |`);
  }

  const troubles = scores.filter(({ event }) => event.cause);
  const harmless = scores.filter(({ event }) => !event.cause);
  const tally = (label, among, passes) => console.log(`${label}: ${among.filter(passes).length} of ${among.length}`);
  console.log();
  tally('Right server first', troubles, ({ rightServer }) => rightServer);
  tally('Cause first', troubles, ({ leadsWithCause }) => leadsWithCause);
  tally('Both', troubles, ({ rightServer, leadsWithCause }) => rightServer && leadsWithCause);
  tally('Alert within a minute', troubles, ({ alertMs }) => alertMs <= ALERTS_WITHIN_MS);
  tally(`At most ${MAX_MESSAGES} messages`, troubles, ({ pages }) => pages <= MAX_MESSAGES);
  tally('Ended within 5 minutes of the fix', troubles, ({ endMs }) => endMs <= ENDS_WITHIN_MS);
  tally('Harmless, and paged nobody', harmless, ({ pages }) => pages === 0);
  console.log(
    `Longest diagnosis: ${Math.max(0, ...troubles.map(({ diagnosisLength }) => diagnosisLength))} characters`,
  );
}
