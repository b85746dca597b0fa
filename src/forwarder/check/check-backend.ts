import { formatDuration } from '../../common/format.js';
import { classifyNetworkError, describeNetworkError, type NetworkFailure } from '../../common/network-error.js';
import { parseJson } from '../../common/parse-json.js';
import { DISCORD_WEBHOOK_FORM, parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import { SKEW_TOLERANCE_MS } from '../../protocol/limits.js';
import type { ForwarderConfig } from '../config/config.js';
import { BackendClient, type BackendReply } from '../delivery/backend-client.js';
import { describeReply, isAcknowledgement } from '../delivery/describe-reply.js';
import { type CheckResult, findingsOn } from './finding.js';

const NETWORK_FIXES: Partial<Record<NetworkFailure, string>> = {
  refused: 'start the backend, or correct backend.url. To serve other machines it needs --host 0.0.0.0',
  timeout: 'check the firewall, HTTPS_PROXY and backend.url',
  tls: 'check the scheme and host of backend.url; for a private CA, set backend.caFile',
};

export async function checkBackend(config: ForwarderConfig, testAlert: boolean): Promise<CheckResult[]> {
  const { server, backend } = config;
  const { ok, fail } = findingsOn('backend');
  const webhook = checkWebhook(config, testAlert);
  try {
    // An empty batch proves the token and stores nothing. It has no webhook header, which would replace the stored one.
    const reply = await postOnce({ backend }, 'logs');
    if (!isAcknowledgement(reply))
      return [fail(`${backend.url}: ${describeReply(reply, server, backend.tokenFile)}`), webhook];
    if (parseJson<{ acceptedCount?: number }>(reply.body)?.acceptedCount === undefined) {
      return [fail(`${backend.url}: it answers, but not as the backend does; check backend.url`), webhook];
    }
    const findings = [ok(`${backend.url} accepts the token of ${server}`), checkClock(reply), webhook];
    return testAlert && webhook.outcome === 'ok' ? [...findings, await sendTestAlert(config)] : findings;
  } catch (error) {
    const fix = NETWORK_FIXES[classifyNetworkError(error)] ?? 'check backend.url';
    return [fail(`${backend.url}: ${describeNetworkError(error)}; ${fix}`), webhook];
  }
}

function checkClock({ date }: BackendReply): CheckResult {
  const { ok, warn } = findingsOn('clock');
  if (date === undefined) return warn('not compared, since the reply has no Date header');
  const aheadMs = Date.now() - date;
  if (Math.abs(aheadMs) <= SKEW_TOLERANCE_MS) return ok(`within ${formatDuration(SKEW_TOLERANCE_MS)} of the backend's`);
  const skew = `${formatDuration(Math.abs(aheadMs))} ${aheadMs > 0 ? 'ahead of' : 'behind'}`;
  return warn(`${skew} the backend's; turn on NTP on both machines (timedatectl set-ntp true)`);
}

function checkWebhook({ discordWebhookUrl }: ForwarderConfig, required: boolean): CheckResult {
  const { ok, warn, fail } = findingsOn('webhook');
  if (!discordWebhookUrl)
    return (required ? fail : warn)(
      `none, so alerts go only to the backend's channels; try those there with "channel test", or set discordWebhookUrl`,
    );
  return parseDiscordWebhook(discordWebhookUrl)
    ? ok("has the form of Discord's; --test-alert tries it")
    : fail(
        `discordWebhookUrl is not of the form ${DISCORD_WEBHOOK_FORM}; copy it from the channel's Integrations page`,
      );
}

async function sendTestAlert(config: ForwarderConfig): Promise<CheckResult> {
  const { ok, fail } = findingsOn('alert');
  const reply = await postOnce(config, 'test-alert');
  const { delivered, message } = parseJson<{ delivered?: boolean; message?: string }>(reply.body) ?? {};
  if (delivered === undefined) return fail(`this backend cannot send a test alert (HTTP ${reply.status}); upgrade it`);
  return (delivered ? ok : fail)(String(message));
}

async function postOnce(
  config: Pick<ForwarderConfig, 'backend' | 'discordWebhookUrl'>,
  route: 'logs' | 'test-alert',
): Promise<BackendReply> {
  const client = new BackendClient(config);
  try {
    return await client.post(route, '[]');
  } finally {
    await client.close();
  }
}
