import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ChannelKind, ChannelView, TestAlertAnswer } from '../../backend/api-types.js';
import { plural } from '../../common/format.js';
import { request, requestJson } from '../api.js';
import { Badge } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Field, Form, type FormValues, MutationButton, Select } from '../ui/forms.js';
import { Done, Loaded, Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { List, Row } from './list.js';

const NAMES: Record<ChannelKind, string> = {
  discord: 'Discord',
  slack: 'Slack',
  telegram: 'Telegram',
  webhook: 'Webhook',
};

const URL_HINTS: Record<ChannelKind, string> = {
  discord: "In the channel's settings, under Integrations, create a webhook and copy its URL.",
  slack: 'In a Slack app, turn on Incoming Webhooks, add one for the channel and copy its URL.',
  telegram: 'https://api.telegram.org/botTOKEN/sendMessage?chat_id=CHAT, for a bot that is in the chat.',
  webhook: 'Your own service, which gets each alert as JSON.',
};

export function Channels(): VNode {
  const list = useResource<{ channels: ChannelView[] }>('channels', 5000);
  const [kind, setKind] = useState<ChannelKind>('discord');
  async function add(values: FormValues, form: HTMLFormElement): Promise<void> {
    await request('channels', { method: 'POST', body: values });
    form.reset();
    setKind('discord');
    list.reload();
  }
  return (
    <>
      <Loaded resource={list}>
        {({ channels }) => (
          <List title="Where alerts go" empty="No channel yet. Alerts go only to the webhooks that forwarders name.">
            {channels.map((channel) => (
              <ChannelRow key={channel.id} channel={channel} reload={list.reload} />
            ))}
          </List>
        )}
      </Loaded>
      <Card title="Add a channel">
        <div class="card-body">
          <Form submitLabel="Add channel" onSubmit={add}>
            <Select label="Kind" name="kind" options={NAMES} onChange={(value) => setKind(value as ChannelKind)} />
            <Field label="Name" name="name" placeholder="optional" maxLength={60} />
            <Field label="Servers" name="servers" placeholder="all" hint="Such as: web-*, db" />
            <Field
              label="URL"
              name="url"
              inputMode="url"
              hint={`${URL_HINTS[kind]} It is never shown again.`}
              required
              wide
            />
          </Form>
        </div>
      </Card>
    </>
  );
}

function ChannelRow({ channel, reload }: { channel: ChannelView; reload(): void }): VNode {
  const { id, kind, name, servers, problem, broken, waiting } = channel;
  const [tested, setTested] = useState<TestAlertAnswer | undefined>(undefined);
  const failure = problem ?? (tested?.delivered === false && tested.message);
  async function test(): Promise<void> {
    setTested(undefined);
    setTested(await requestJson(`channels/${id}/test`, { method: 'POST' }));
    reload();
  }
  return (
    <Row
      title={
        <>
          {name || NAMES[kind]}
          {problem && <Badge tone={broken ? 'down' : 'degraded'}>{broken ? 'Broken' : 'Failing'}</Badge>}
        </>
      }
      about={`Channel ${id}: ${NAMES[kind]}, for ${servers.join(', ') || 'all servers'}.${problem && waiting ? ` ${plural(waiting, 'alert')} waiting.` : ''}`}
      buttons={(mutation) => (
        <>
          <MutationButton mutation={mutation} label="Send a test" task={test} />
          <MutationButton
            mutation={mutation}
            label="Remove"
            question={`Remove channel ${id}? Alerts that wait for it are dropped.`}
            task={() => request(`channels/${id}`, { method: 'DELETE' }).then(reload)}
          />
        </>
      )}
    >
      {failure ? <Problem>{failure}</Problem> : tested && <Done>{tested.message}</Done>}
    </Row>
  );
}
