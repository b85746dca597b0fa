import { text } from 'node:stream/consumers';
import type { ChannelView, TestAlertAnswer } from '../backend/api-types.js';
import { UserError } from '../common/errors.js';
import { plural } from '../common/format.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine, printTable } from './output.js';

const NO_CHANNELS = 'No channels yet. Add one with: server-doctor-forwarder channel add KIND URL';

const pathOf = (id: string | number): string => `/api/channels/${encodeURIComponent(id)}`;
const serversOf = ({ servers }: ChannelView): string => servers.join(', ') || 'all servers';

export async function addChannelCommand(
  kind: string,
  url: string,
  options: ClientOptions & { server?: string[]; name?: string },
): Promise<void> {
  const body = {
    kind,
    url: url === '-' ? await text(process.stdin) : url,
    servers: options.server,
    name: options.name,
  };
  const channel = await callBackend<ChannelView>(options, 'POST', '/api/channels', body);
  printLine(`Added channel ${channel.id} (${channel.kind}) for ${serversOf(channel)}. Its URL is never shown again.`);
  printLine(`To try it, run: server-doctor-forwarder channel test ${channel.id}`);
}

export async function listChannelsCommand(options: ClientOptions): Promise<void> {
  const channels = await fetchChannels(options);
  if (channels.length === 0) return printLine(NO_CHANNELS);
  printTable([
    ['ID', 'KIND', 'NAME', 'FOR', 'STATE'],
    ...channels.map((channel) => [
      String(channel.id),
      channel.kind,
      channel.name,
      serversOf(channel),
      stateOf(channel),
    ]),
  ]);
}

/** Without an id, tests every channel. */
export async function testChannelCommand(id: string | undefined, options: ClientOptions): Promise<void> {
  const ids = id === undefined ? (await fetchChannels(options)).map((channel) => channel.id) : [id];
  if (ids.length === 0) throw new UserError(NO_CHANNELS);
  const answers = await Promise.all(
    ids.map((each) => callBackend<TestAlertAnswer>(options, 'POST', `${pathOf(each)}/test`)),
  );
  for (const [index, { message }] of answers.entries()) printLine(`Channel ${ids[index]}: ${message}`);
  if (answers.some(({ delivered }) => !delivered)) process.exitCode = 1;
}

export async function removeChannelCommand(id: string, options: ClientOptions): Promise<void> {
  await callBackend(options, 'DELETE', pathOf(id));
  printLine(`Removed channel ${id}.`);
}

async function fetchChannels(options: ClientOptions): Promise<ChannelView[]> {
  return (await callBackend<{ channels: ChannelView[] }>(options, 'GET', '/api/channels')).channels;
}

function stateOf({ problem, broken, waiting }: ChannelView): string {
  if (!problem) return 'ok';
  return `${broken ? 'broken' : 'failing'}, ${plural(waiting, 'alert')} waiting. ${problem}`;
}
